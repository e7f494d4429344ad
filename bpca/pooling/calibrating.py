"""Running a model on its usual inputs, to set its new layers one after the other.

Every step aims at what the untouched model gives there, so it also undoes the drift before it.
One batch takes two runs. More batches take a round for each step, in which only sums are kept.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

import torch
from torch import Tensor, nn

from bpca.errors import BpcaError
from bpca.pooling.calibration import (
    Calibrated,
    CalibratedByCall,
    CalibratedByShape,
    Moments,
    block_around,
    shape_key,
)
from bpca.pooling.choice import Slot
from bpca.pooling.refit import LeastSquares, can_refit, sampled

REFITTED = 9
"""How many convolutions after a new layer are fitted. More gain next to nothing in a ResNet."""

_ONE_CALIBRATION = (
    "The model runs one block with weights several times, on unlike maps of one size. Its pooling "
    "is calibrated for the first run: give each run a block of its own."
)


def calibrate_layers(
    holder: nn.Sequential,
    slots: Sequence[Slot],
    pools: Sequence[nn.Module],
    batches: Iterable[Tensor],
    convs: Sequence[nn.Module],
) -> tuple[list[nn.Module], list[nn.Module]]:
    """The calibrated layers for the `slots` of `holder[0]`, and the `convs` that were refitted."""
    runs, stand_ins = _Runs(holder), []
    modes = [(layer, layer.training) for root in (holder, *pools) for layer in root.modules()]
    with ExitStack() as hooks, torch.no_grad():
        for slot, pool in zip(slots, pools, strict=True):
            block = block_around(slot.parent, holder if slot.parent is holder else holder[0])
            stand_ins.append(_StandIn(pool, slot.layer, block, runs))
            setattr(slot.parent, slot.key, stand_ins[-1])
            hooks.enter_context(block.register_forward_pre_hook(stand_ins[-1].restart))
        for conv in filter(can_refit, convs):
            hook = partial(runs.after_conv, _Refit(conv))
            hooks.enter_context(conv.register_forward_hook(hook, prepend=True))
        holder.eval()
        runs.calibrate(batches)
    refitted = [step.install() for step in runs.steps if isinstance(step, _Refit) and step.fitted]
    for layer, mode in modes:
        layer.training = mode
    return [stand_in.result() for stand_in in stand_ins], refitted


class _Rescale:
    """The step that sets a new layer's scale and offset."""

    def __init__(self, layer: Calibrated) -> None:
        self.layer = layer
        self.wanted: Moments | None = None
        self.found: Moments | None = None

    def add(self, maps: Tensor) -> None:
        self.found = Moments.of(self.layer.pool(maps)).joined(self.found)

    def finish(self) -> None:
        if self.found and self.wanted:
            self.layer.match(self.found, self.wanted)


class _Refit:
    """The step that fits a convolution. The old weights stay in it until every step is done."""

    def __init__(self, conv: nn.Conv2d) -> None:
        self.conv, self.sums = conv, LeastSquares(conv)
        self.wanted: Tensor | None = None
        self.fitted: tuple[Tensor, Tensor] | None = None
        self.is_reused = False

    def add(self, maps: Tensor) -> None:
        if self.wanted is not None and not self.is_reused:
            self.sums.add(maps, self.wanted)
        self.wanted = None

    def finish(self) -> None:
        if self.sums.rows:
            self.fitted, self.sums = self.sums.solve(), LeastSquares(self.conv)

    def install(self) -> nn.Module:
        """The convolution, with new tensors: the old ones may be another model's too."""
        learns = self.conv.weight.requires_grad
        self.conv.weight, self.conv.bias = (nn.Parameter(new, learns) for new in self.fitted or ())
        return self.conv


_Step = _Rescale | _Refit


class _Reached(BaseException):
    """Ends a run at the step that it was for. No handler in the model may take it for an error."""


class _Runs:
    """Runs the model, as it was or as swapped, and tells the steps on its way what to do."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.steps: list[_Step] = []
        self.goal: _Step | None = None
        self.is_swapped = False
        self.calls: Counter[object] = Counter()
        self.convs_to_go = 0

    def calibrate(self, batches: Iterable[Tensor]) -> None:
        count = 0
        for batch in batches:
            self._run(batch, is_swapped=False)
            count += 1
        if count == 1:
            self._run(batch, is_swapped=True)
            return
        for step in list(self.steps):
            for batch in batches:
                if isinstance(step, _Refit):
                    self._run(batch, is_swapped=False, goal=step)
                self._run(batch, is_swapped=True, goal=step)
            step.finish()

    def _run(self, batch: Tensor, is_swapped: bool, goal: _Step | None = None) -> None:
        self.is_swapped, self.goal, self.convs_to_go = is_swapped, goal, 0
        self.calls.clear()
        try:
            with suppress(_Reached):
                self.model(batch.clone())
        except (RuntimeError, ValueError, TypeError, AssertionError) as error:
            if isinstance(error, BpcaError):
                raise
            raise BpcaError(
                f"The model cannot run on a calibration batch of shape {tuple(batch.shape)}, "
                f"{batch.dtype}, on {batch.device}: pass a batch of its usual input. {error}"
            ) from error

    @property
    def is_measuring(self) -> bool:
        return not self.is_swapped and self.goal is None

    def is_first_call(self, step: _Step) -> bool:
        self.calls[step] += 1
        return self.calls[step] == 1

    def feed(self, step: _Step, maps: Tensor) -> None:
        """Give a step the swapped model's maps, if it is its turn."""
        if self.goal is None:
            step.add(maps)
            step.finish()
        elif self.goal is step:
            step.add(maps)
            raise _Reached

    def after_conv(
        self, step: _Refit, conv: nn.Conv2d, inputs: tuple[Tensor, ...], output: Tensor
    ) -> Tensor:
        if not self.is_first_call(step):
            step.is_reused = True  # One set of weights cannot serve two aims.
        elif self.is_swapped:
            if step in self.steps:
                self.feed(step, inputs[0])
        elif self.goal is step:
            step.wanted = sampled(output)
            raise _Reached
        elif self.is_measuring and self.convs_to_go and inputs and _has_positions(output):
            self.convs_to_go -= 1
            step.wanted = sampled(output)
            if step not in self.steps:
                self.steps.append(step)
        if self.is_swapped and step.fitted:
            return conv._conv_forward(inputs[0], *step.fitted)
        return output


def _has_positions(maps: Tensor) -> bool:
    """A convolution on 1×1 maps, as in squeeze and excitation, sees too few rows to be fitted."""
    return maps.dim() == 4 and maps.shape[2:].numel() > 1


class _StandIn(nn.Module):
    """Acts as the `original` layer or as its calibrated replacement, as the run demands.

    Calls are counted within one call of `block`. A block that runs again, as on a second view of
    a picture, stays one function: it keeps its calibration as it keeps its weights.
    """

    def __init__(self, pool: nn.Module, original: nn.Module, block: nn.Module, runs: _Runs) -> None:
        super().__init__()
        self.pool, self.original, self.runs = pool, original, runs
        self.by_call = partial(CalibratedByCall, block=block)
        self.turns: Counter[str] = Counter()
        self.shapes: dict[tuple[int, int], str] = {}
        self.steps: dict[str, list[_Rescale]] = defaultdict(list)

    def restart(self, *_: object) -> None:
        self.turns.clear()

    def forward(self, maps: Tensor) -> Tensor:
        runs, step = self.runs, self._step(maps)
        is_first = runs.is_first_call(step)
        if runs.is_swapped:
            if is_first:
                runs.feed(step, maps)
            return step.layer(maps)
        pooled, runs.convs_to_go = self.original(maps), REFITTED
        if runs.is_measuring and is_first:
            step.wanted = Moments.of(pooled).joined(step.wanted)
        elif runs.is_measuring and step.wanted and _strays(Moments.of(pooled), step.wanted):
            warnings.warn(_ONE_CALIBRATION, stacklevel=1)
        return pooled

    def _step(self, maps: Tensor) -> _Rescale:
        """This call's step. Pictures of any size are filed under the shape of the first ones."""
        if not self.runs.calls[self]:
            self.restart()
        self.runs.calls[self] += 1
        shape = self.shapes.setdefault((self.runs.calls[self], maps.shape[-3]), shape_key(maps))
        steps, turn = self.steps[shape], self.turns[shape]
        self.turns[shape] += 1
        if turn == len(steps):
            channels = getattr(self.original, "out_channels", maps.shape[-3])
            steps.append(_Rescale(Calibrated(self.pool, channels).to(maps.device)))
            self.runs.steps.append(steps[-1])
        return steps[turn]

    def result(self) -> nn.Module:
        """The layer to keep. One that the runs never reached is left uncalibrated."""
        by_shape: dict[str, nn.Module] = {
            shape: self.by_call(step.layer for step in steps) if steps[1:] else steps[0].layer
            for shape, steps in self.steps.items()
        }
        if len(by_shape) > 1:
            return CalibratedByShape(by_shape)
        return next(iter(by_shape.values()), self.pool)


def _strays(moments: Moments, first: Moments) -> bool:
    """Whether the channels' means lie further from the first ones than their own spread."""
    return bool((moments.mean - first.mean).square().sum() > first.variance.sum())
