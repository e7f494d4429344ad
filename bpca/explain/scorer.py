"""The one number that every method explains: s(x) = Σ p(x)·T / count(T ≠ 0)."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.explain.inputs import HALF, as_image, as_targets, pick_output, working_copy
from bpca.explain.saturation import ExactProbabilities, is_saturated, resolution
from bpca.explain.winograd import with_winograd

_BATCH_PIXELS = 2**17  # Eight pictures at 128 px: larger batches fall out of the CPU's cache.

NO_GRADIENT = (
    "No gradient leads from the model's output back to the picture, as under torch.no_grad()."
)
_SATURATED = (
    "The model is so sure that its probability rounds to 1, and this map would be rounding error. "
    "Explain its logits: leave out the last softmax or sigmoid."
)


class NoGradientError(BpcaError):
    """Only a method that needs no gradient can explain this model."""


@contextmanager
def with_gradients() -> Iterator[None]:
    """Autograd at work, whatever mode the caller is in."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


class Scorer:
    """Scores pictures for several targets in one pass of the model.

    It works on the model's device, in float32 or better. Making one takes a pass, which shows
    whether the model, the picture and the targets fit together.
    """

    def __init__(
        self, model: nn.Module, image: Any, targets: Sequence[Any], tested_in_bfloat16: bool = False
    ) -> None:
        self.tested_in_bfloat16 = tested_in_bfloat16
        with torch.inference_mode(False):
            self.model = working_copy(model)
            picture, zones = as_image(image, self.model), as_targets(targets)
            tensors = chain(self.model.parameters(), self.model.buffers(), [picture])
            like = next(tensor for tensor in tensors if tensor.is_floating_point())
            precise = torch.promote_types(like.dtype, torch.float32)
            self.image = picture.to(like.device, precise, copy=True)
            flat = torch.stack([zone.flatten().to(like.device, precise) for zone in zones])
            self._weights = (flat / flat.count_nonzero(1)[:, None]).T
        self.shape, self.zones = zones[0].shape, len(zones)
        self.size: tuple[int, int] = (picture.shape[1], picture.shape[2])
        pixels = self.size[0] * self.size[1]
        self.batch = min(64, max(_BATCH_PIXELS // pixels, 4 if pixels <= 256**2 else 1))
        self._exact = 0  # Which of the model's softmaxes and sigmoids is worked out in float64.
        self._resolution = 0.0  # If the output is saturated, the least change that it shows.
        try:
            with self.without_autocast():
                self._try_model()
        except (RuntimeError, AssertionError) as error:
            shape = (1, *self.image.shape)
            raise BpcaError(f"The model fails on a batch of shape {shape}: {error}") from error

    @cached_property
    def quick(self) -> nn.Module:
        """The model for many passes. Its first takes longer."""
        return with_winograd(self.model)

    @contextmanager
    def without_autocast(self) -> Iterator[None]:
        """Keeps a caller's autocast from rounding the scores."""
        with ExitStack() as modes:
            for kind in filter(torch.is_autocast_enabled, {"cpu", self.image.device.type}):
                modes.enter_context(torch.autocast(kind, enabled=False))
            yield

    @torch.no_grad()
    def _try_model(self) -> None:
        def saturated(outputs: Tensor) -> bool:
            return is_saturated(outputs[0], self._weights.to(outputs))

        with ExactProbabilities() as counter:
            outputs = self._outputs(self.image[None].clone(), self.model)
        if outputs.dtype in HALF or not outputs.is_floating_point():
            raise BpcaError(
                f"The model's output is {outputs.dtype}, which is too coarse to explain. "
                "Make it return float32 probabilities."
            )
        if not outputs.isfinite().all():
            raise BpcaError("The model's output holds NaN or infinity. Its weights may be damaged.")
        if not saturated(outputs):
            return
        self._exact = counter.calls
        dimmed = self._outputs(0.99 * self.image[None], self.model)  # A plain 1 would move now.
        if self._exact or saturated(dimmed):
            self._resolution = resolution(dimmed.dtype)

    def _outputs(self, images: Tensor, model: nn.Module) -> Tensor:
        with ExactProbabilities(self._exact) if self._exact else nullcontext():
            # The model may normalise its input in place.
            output = model(images.clone() if images.requires_grad else images)
        return pick_output(output, len(images), self.shape)

    def __call__(self, images: Tensor, model: nn.Module | None = None) -> Tensor:
        """(N, C, H, W) pictures to (N, Z) scores. `model` stands in for the scorer's own."""
        outputs = self._outputs(images, self.model if model is None else model)
        if images.requires_grad and not outputs.requires_grad:
            raise NoGradientError(NO_GRADIENT)
        outputs = outputs.to(torch.promote_types(outputs.dtype, torch.float32))
        return outputs @ self._weights.to(outputs.device).to(outputs.dtype)

    def masked(self, masks: Tensor, model: nn.Module | None = None) -> Tensor:
        """(N, Z) float64 scores, on the CPU, of the picture times each of (N, H, W) masks."""
        model = self.quick if model is None else model
        with torch.no_grad(), self.without_autocast():
            scores = self(self.image * masks.to(self.image)[:, None], model).cpu().double()
        if not scores.isfinite().all():
            raise BpcaError("The model's output is not finite on a masked picture.")
        return scores

    def check_gradient(self) -> None:
        """Refuse a method that reads the gradient at the picture, if that is rounding error."""
        if self._resolution and not self._exact:
            raise BpcaError(_SATURATED)

    def check_moved(self, scores: Tensor) -> None:
        """Refuse (N, Z) scores that differ by rounding alone."""
        if (scores.amax(0) - scores.amin(0) < self._resolution * scores.abs().amax(0)).any():
            raise BpcaError(_SATURATED)
