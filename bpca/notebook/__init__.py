"""What the commands do, one call each, with results that show themselves in Jupyter.

A network is a `torch.nn.Module`, a name as `--checkpoint` takes it, or what `network` or `swap`
returned. A picture is a Pillow picture, a file or a `Picture`.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image
from torch import nn

from bpca.analysis import explanations, maps, networks, robustness_scoring, segmentation, zones
from bpca.analysis.entries import Entry
from bpca.analysis.networks import Network
from bpca.analysis.picture import LARGEST_SIDE, Picture
from bpca.analysis.robustness_curves import CurveSet
from bpca.data.changes import CHANGES, conditions
from bpca.data.images import load_image
from bpca.errors import BpcaError
from bpca.models import SEGMENTATION

AnyNetwork = nn.Module | str | Entry | Network
AnyPicture = Image.Image | str | Path | Picture

__all__ = ["evaluate", "explain", "feature_maps", "network", "predict", "robustness", "swap"]


def network(model: AnyNetwork, device: str = "auto", **facts: Any) -> Network:
    """A frozen copy of a module. The `facts` are name, size, mean, std, classes and trained."""
    if isinstance(model, nn.Module | str):
        return networks.load(networks.find(model, **facts), device)
    if facts or not isinstance(model, Entry | Network):
        raise BpcaError(f"Pass a torch.nn.Module or a checkpoint's name, not {model!r}.")
    return model if isinstance(model, Network) else networks.load(model, device)


def _picture(given: AnyPicture) -> Picture:
    if isinstance(given, Picture):
        return given
    if isinstance(given, Image.Image):
        return Picture.of(given.convert("RGB"), "picture")
    return Picture.of(load_image(given, max_side=LARGEST_SIDE), Path(given).name)


def _several(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)


def swap(model: AnyNetwork, pooling: str, calibrated: bool = True, **choice: Any) -> Network:
    """The network with another operator put in, calibrated on the sample photos.

    `layers` or `kinds` choose what is replaced, as in `swap_pooling`.
    """
    return networks.swapped(network(model), pooling, calibrated, **choice)


def feature_maps(
    model: AnyNetwork,
    picture: AnyPicture,
    poolings: str | Sequence[str] = ("max", "avg", "bpca"),
    mode: str = "same",
) -> maps.MapComparison:
    """Each operator at every place where the maps shrink: on the `same` input, or by a `swap`."""
    loaded = network(model)
    if mode not in ("same", "swap") or loaded.origin != "trained":
        raise BpcaError('Pass the network as it was built, with mode="same" or mode="swap".')
    choices = maps.choices(mode, loaded.entry, _several(poolings))
    return maps.compare(_picture(picture), choices, device=str(loaded.device))


def predict(model: AnyNetwork, picture: AnyPicture) -> segmentation.Prediction | zones.Subject:
    """A segmenter's mask, or a classifier's likeliest classes."""
    loaded = network(model)
    if loaded.entry.task == SEGMENTATION:
        found = segmentation.predict(loaded, _picture(picture))
        if loaded.origin == "trained":
            return found
        entry = replace(found.entry, name=loaded.name, family=loaded.name, pooling=loaded.pooling)
        return replace(found, entry=entry)
    return zones.predict(loaded, _picture(picture))


def explain(
    model: AnyNetwork,
    picture: AnyPicture,
    methods: str | Sequence[str] = "grad-cam",
    zone: str | None = None,
    preset: str = "standard",
    seed: int = 0,
) -> explanations.Explanation:
    """Attribution maps for a zone, written as for `--zone`. By default it is the answer."""
    subject = zones.predict(network(model), _picture(picture))
    chosen = zones.parse_zone(zone, subject.network) if zone else zones.Zone(subject.usual_class())
    request = explanations.request(_several(methods), preset, subject.side)
    return explanations.explain([subject], [chosen], request, seed)[0]


def evaluate(model: AnyNetwork, data: str | Path, split: str | None = None) -> dict[str, Any]:
    """The scores on a folder of classes, or of pictures with masks."""
    loaded = network(model)
    result = robustness_scoring.evaluate_network(loaded, Path(data), split)
    return result.evaluation.summary(list(loaded.classes))


def robustness(
    models: AnyNetwork | Sequence[AnyNetwork],
    data: str | Path,
    changes: str | Sequence[str] = tuple(CHANGES),
    split: str | None = None,
) -> CurveSet:
    """Each network's score as the pictures change. The first is the baseline."""
    wanted, groups = conditions(_several(changes)), {}
    for number, model in enumerate(models if isinstance(models, list | tuple) else [models], 1):
        loaded = network(model)  # type: ignore[arg-type]
        name = f"{loaded.name} #{number}" if loaded.name in groups else loaded.name
        pictures = robustness_scoring.open_split(loaded, Path(data), split)
        groups[name] = [replace(robustness_scoring.score(loaded, pictures, wanted), network=name)]
    return CurveSet(groups)
