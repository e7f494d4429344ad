"""Networks from timm, with their preprocessing and the names of their classes."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from torch import Tensor, nn

from bpca.errors import BpcaError

IMAGENET_CLASSES = 1000


def create(
    name: str, *, pretrained: bool, weights: Mapping[str, Tensor] | None = None
) -> nn.Module:
    """A timm model, downloaded if `pretrained`. `weights` only tell how many classes it needs."""
    import timm

    name = name.removeprefix("timm/")
    if ":" not in name and not timm.is_model(name):
        like = ", ".join(get_close_matches(name.partition(".")[0], timm.list_models(), 3, 0))
        raise BpcaError(f"timm has no model {name!r}. The nearest names are {like}.")
    try:
        config = None if ":" in name else timm.models.get_pretrained_cfg(name)
    except RuntimeError as error:
        tagged = timm.list_pretrained(f"{name.partition('.')[0]}.*")
        raise BpcaError(f"timm has no weights {name!r}. It has {', '.join(tagged)}.") from error
    if pretrained and ":" not in name and not (config and config.has_weights):
        raise BpcaError(f"timm has no pretrained {name}: give its weights with --weights.")
    head = f".{config.classifier}.weight" if config else None
    sizes = (len(v) for key, v in (weights or {}).items() if head and f".{key}".endswith(head))
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=next(sizes, None))
    except Exception as error:  # The hub's errors share no base class.
        if not pretrained and ":" not in name:
            raise
        raise BpcaError(
            f"Cannot download timm's {name} ({type(error).__name__}). Check the network and that "
            "HF_HUB_OFFLINE is not set, or give a file of its weights with --weights."
        ) from error


def settings(model: nn.Module) -> Mapping[str, Any]:
    """What a timm model says of itself, such as `mean` and `input_size`. Others say nothing."""
    config = getattr(model, "pretrained_cfg", None)
    return config if isinstance(config, Mapping) else {}


def imagenet_classes() -> list[str]:
    """The names of ImageNet's 1,000 classes, each one different."""
    from torchvision.models import VGG16_Weights

    return list(VGG16_Weights.IMAGENET1K_V1.meta["categories"])


def imagenet_aliases() -> dict[str, int]:
    """ImageNet's classes by WordNet ID, as its folders are named, and by their full names."""
    from timm.data import ImageNetInfo

    info = ImageNetInfo()
    ids = {name: index for index, name in enumerate(info.label_names())}
    return ids | {info.label_name_to_description(n): k for n, k in ids.items()}


def class_names(model: nn.Module, count: int) -> list[str] | None:
    """A classifier's classes, if timm knows them. Any with 1,000 is taken for ImageNet's."""
    config = settings(model)
    if len(names := config.get("label_names") or ()) == count:
        return [str(name) for name in names]
    if count == IMAGENET_CLASSES:
        return imagenet_classes()
    if config.get("num_classes") == count:
        from timm.data import ImageNetInfo, infer_imagenet_subset

        if subset := infer_imagenet_subset(model):
            return list(ImageNetInfo(subset).label_descriptions())
    return None
