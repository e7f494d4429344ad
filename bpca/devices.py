"""Which device does the work, in what precision and layout, and on how many threads."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
import torch.nn.functional as F

from bpca.errors import BpcaError

CPU = torch.device("cpu")

_CUDA, _APPLE = "cuda", "mps"
_LOG = logging.getLogger(__name__)
_turn = threading.Lock()
_preferred: torch.device | None = None


def pick_device(name: str = "auto") -> torch.device:
    """The named device. "auto" is CUDA if a small operation works on it, and else the CPU."""
    if name == "auto":
        return _preferred or _automatic()
    gpus = _gpus()
    if name not in ["cpu", *gpus]:
        choices = ", ".join(["auto", *gpus, "cpu"])
        raise BpcaError(f"There is no device {name!r} here. Choose {choices}.")
    if name != "cpu" and (fault := _fault(name)):
        raise BpcaError(f"The GPU {name} does not work ({fault}). Use --device cpu.")
    return torch.device(name)


def prefer_device(name: str) -> torch.device:
    """Make "auto" mean this device from now on, as a server does for all its pages."""
    global _preferred
    _preferred = pick_device(name)
    return _preferred


def _gpus() -> list[str]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    cuda = [_CUDA, *(f"{_CUDA}:{index}" for index in range(count))] if count else []
    return cuda + ([_APPLE] if torch.backends.mps.is_available() else [])


@cache
def _fault(name: str) -> str | None:
    """A card too old for this build of torch says that it is available, and then fails."""
    try:
        ones = torch.ones(1, 1, 2, 2, device=name)
        total = F.conv2d(ones, ones).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None if total == 4 else f"it gave {total} for 1 + 1 + 1 + 1"


@cache
def _automatic() -> torch.device:
    gpus = _gpus()
    if _CUDA in gpus:
        if not (fault := _fault(_CUDA)):
            return torch.device(_CUDA)
        _LOG.warning("Using the CPU, since the GPU does not work with this torch: %s", fault)
    elif _APPLE in gpus:
        _LOG.warning("Using the CPU, since torch has known faults on Apple's GPU (--device mps).")
    elif shutil.which("nvidia-smi"):
        cause = "finds no GPU that it can use" if torch.version.cuda else "was built without CUDA"
        _LOG.warning("Using the CPU, since this torch %s: see pytorch.org/get-started.", cause)
    return CPU


def describe(device: torch.device) -> str:
    """The device's name for people."""
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    return "CPU" if device.type == "cpu" else f"GPU ({device.type.upper()})"


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on MPS it corrupts the gradients of batch norm and pooling."""
    return torch.contiguous_format if device.type == _APPLE else torch.channels_last


def allows_threads(device: torch.device) -> bool:
    """Whether threads may use the device at once. On MPS that can kill the process."""
    return device.type != _APPLE


@contextmanager
def turn(taken: bool = True) -> Iterator[None]:
    """Take this thread's turn on a server's device, if it needs turns; or give the turn up."""
    if _preferred is None or allows_threads(_preferred):
        yield
        return
    enter, leave = (_turn.acquire, _turn.release) if taken else (_turn.release, _turn.acquire)
    enter()
    try:
        yield
    finally:
        leave()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """Computes in bfloat16 where that is faster, and changes nothing elsewhere."""
    return torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device))
