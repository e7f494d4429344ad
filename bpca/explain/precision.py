"""Scoring masked pictures in bfloat16."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from bpca.copies import light_copy
from bpca.devices import has_fast_bfloat16
from bpca.errors import BpcaError
from bpca.explain.scorer import Scorer


def chosen_precision(scorer: Scorer, asked: str) -> str:
    if asked != "auto":
        return asked
    gains = scorer.tested_in_bfloat16 and has_fast_bfloat16(scorer.image.device)
    return "bfloat16" if gains else "float32"


def _run_in(dtype: torch.dtype, forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
        return forward(inputs.float())


def in_bfloat16(scorer: Scorer) -> nn.Module:
    """A copy of the scorer's model. Its last layer stays in float32, or the logits would round."""
    model = light_copy(scorer.model)
    kinds = (nn.Conv2d, nn.ConvTranspose2d, nn.Linear)
    layers = [layer for layer in model.modules() if isinstance(layer, kinds)]
    if not layers:
        raise BpcaError("bfloat16 needs a model with PyTorch's convolutions or linear layers.")
    vars(layers[-1])["forward"] = partial(_run_in, torch.float32, layers[-1].forward)
    vars(model)["forward"] = partial(_run_in, torch.bfloat16, model.forward)
    try:
        scorer.masked(torch.ones(1, *scorer.size), model)
    except (RuntimeError, TypeError) as error:
        raise BpcaError(f"The model fails in bfloat16 ({error}). Use float32.") from error
    return model
