"""Training through `torch.compile` on CUDA, and without it wherever that fails."""

import logging
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

_LOG = logging.getLogger(__name__)


def can_compile(device: torch.device) -> bool:
    """CUDA's compiler needs Triton, which torch for Windows lacks."""
    if device.type != "cuda" or not find_spec("triton"):
        return False
    return not torch._dynamo.config.disable  # TORCH_COMPILE_DISABLE=1


class Compiled(nn.Module):
    """Calls `module` as one compiled graph for each size of input, or else as it is.

    It shares the module's weights. Save those from the module, whose names stay as they were.
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.fault = ""
        """Why it runs uncompiled, once that has happened."""
        self._compiled: Callable[[Any], Tensor] | None = None

    def forward(self, inputs: Any) -> Tensor:
        if not self.fault:
            try:
                return self._run_compiled(inputs)
            except Exception as error:  # A missing compiler or a user's layer may raise anything.
                cause = str(error).strip().partition("\n")[0][:200]
                self.fault = f"{type(error).__name__}: {cause}"
                _LOG.warning("Going on without torch.compile, which failed. %s", self.fault)
        return self.module(inputs)

    def _run_compiled(self, inputs: Any) -> Tensor:
        if self._compiled is None:
            # Torch keeps only eight graphs of a `forward`, and earlier runs' would fill them.
            torch.compiler.reset()
            # Whole or not at all, so that a failure comes before batch norm has learned anything.
            self._compiled = torch.compile(self.module.forward, fullgraph=True, dynamic=False)
        # The backward pass is compiled now too: once it has begun, there is no way back.
        with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
            return self._compiled(inputs)
