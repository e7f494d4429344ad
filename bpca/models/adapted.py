"""Anyone's network, made to take pictures in [0, 1] and give logits, as ours do."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bpca.errors import BpcaError
from bpca.models.architecture import CLASSIFICATION, SEGMENTATION
from bpca.models.outputs import tensors_in

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
USUAL_SIZES = (224, 256, 299, 128, 96, 64, 32, 28)
"""A network of unknown size gets the first of these that it accepts."""

_LUMA = (0.299, 0.587, 0.114)
_SQUASHING = ("sigmoid", "softmax")
_TINY = 1e-30


class Adapted(nn.Module):
    """Maps (N, 3, S, S) pictures in [0, 1] to (N, K) or (N, K, S, S) logits.

    With one mean, the network gets grey pictures. One score becomes two classes: no and yes.
    """

    mean: Tensor
    std: Tensor
    luma: Tensor

    def __init__(self, model: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.model = model
        for name, values in {"mean": mean, "std": std, "luma": _LUMA}.items():
            column = torch.tensor(values, dtype=torch.float32).view(-1, 1, 1)
            self.register_buffer(name, column, persistent=False)
        self.gives_probabilities = False

    def around(self, model: nn.Module) -> "Adapted":
        """Another network with the same inputs and outputs, such as a swapped copy."""
        other = Adapted(model, self.mean.flatten().tolist(), self.std.flatten().tolist())
        other.gives_probabilities = self.gives_probabilities
        return other.to(self.mean.device).eval()

    def prepared(self, images: Tensor) -> Tensor:
        """The pictures as the network takes them."""
        if len(self.mean) == 1:
            images = (images * self.luma).sum(dim=1, keepdim=True)
        # Many networks call `view`, which fails on channels-last maps.
        return ((images - self.mean) / self.std).contiguous()

    def forward(self, images: Tensor) -> Tensor:
        return self.logits(self.model(self.prepared(images)), images)

    def logits(self, output: Any, images: Tensor) -> Tensor:
        """From what the network returned for these pictures."""
        scores, count = _main(output), len(images)
        if count == 1 and scores.shape[:1] != (1,):  # It called squeeze().
            scores = scores[None]
        if scores.ndim == 1 or (scores.ndim == 3 and scores.shape[1:] == images.shape[2:]):
            scores = scores[:, None]
        if scores.ndim == 4 and scores.shape[2:] == (1, 1):
            scores = scores.flatten(1)
        if scores.ndim not in (2, 4) or len(scores) != count:
            raise BpcaError(
                f"It gives the shape {tuple(scores.shape)} for {count} pictures, where a "
                "classifier gives (N, classes) and a segmenter (N, classes, height, width)."
            )
        if scores.shape[1] == 1:
            no = 1 - scores if self.gives_probabilities else torch.zeros_like(scores)
            scores = torch.cat([no, scores], dim=1)
        if self.gives_probabilities:
            scores = scores.clamp(min=_TINY).log()
        if scores.ndim == 4 and scores.shape[2:] != images.shape[2:]:
            scores = F.interpolate(scores, images.shape[2:], mode="bilinear")
        return scores


def _main(output: Any) -> Tensor:
    if (scores := next(tensors_in(output), None)) is None:
        raise BpcaError(f"It returns a {type(output).__name__} with no tensor in it.")
    return scores


class _Squashes(TorchFunctionMode):
    """Keeps what sigmoid and softmax give, to tell probabilities from logits."""

    def __init__(self) -> None:
        super().__init__()
        self.results: list[Tensor] = []

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "").rstrip("_") in _SQUASHING:
            self.results.append(result)
        return result

    def gave(self, scores: Tensor) -> bool:
        address = scores.untyped_storage().data_ptr()
        return any(result.untyped_storage().data_ptr() == address for result in self.results)


def takes_grey(model: nn.Module) -> bool:
    """Whether the first convolution has one input channel."""
    return next((m.in_channels for m in model.modules() if isinstance(m, nn.Conv2d)), 3) == 1


@torch.no_grad()
def _try(network: Adapted, size: int) -> Tensor:
    images = torch.rand(2, 3, size, size, generator=torch.Generator().manual_seed(0))
    with _Squashes() as squashes:
        scores = _main(network.model(network.prepared(images)))
    sums_to_one = scores.ndim > 1 and scores.min() >= 0 and (scores.sum(1) - 1).abs().max() < 1e-4
    network.gives_probabilities = squashes.gave(scores) or bool(sums_to_one)
    return network.logits(scores, images)


def probe(network: Adapted, size: int | None, name: str) -> tuple[int, str, int]:
    """Run it on noise, to learn its size, its task, its class count and its kind of scores."""
    failures = []
    for side in [size] if size else USUAL_SIZES:
        try:
            logits = _try(network, side)
        except Exception as error:  # A user's code may raise anything.
            failures.append((side, error))
        else:
            return side, SEGMENTATION if logits.ndim == 4 else CLASSIFICATION, logits.shape[1]
    side, first = failures[0]
    cause = str(first) if isinstance(first, BpcaError) else f"{type(first).__name__}: {first}"
    kind = "grey" if len(network.mean) == 1 else "RGB"
    raise BpcaError(
        f"{name} cannot be used on {kind} pictures of {side}×{side}. {cause.rstrip('.')}. "
        "If it takes another size, give that with --size."
    ) from first
