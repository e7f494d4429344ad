"""Weights that other programs saved. Nothing in a file is ever run."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor, nn

from bpca.errors import BpcaError, listed
from bpca.files import readable

_HOLDERS = ("state_dict", "model_state_dict", "model", "net")
"""Where training scripts put the weights, beside the optimiser's state."""
_ADVICE = "Save them with torch.save(model.state_dict(), FILE), or as .safetensors."


def read_weights(path: Path) -> dict[str, Tensor]:
    """The state dict in a .safetensors file, or in one that `torch.save` wrote."""
    name = readable(path)
    if not path.is_file():
        raise BpcaError(f"There is no file of weights {name}.")
    try:
        if path.suffix.lower() == ".safetensors":
            return load(path.read_bytes())
        with path.open("rb") as file:
            stored = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise BpcaError(
            f"{name} holds more than weights, such as a whole pickled model, or is damaged. "
            f"It was not opened, as that could run code. {_ADVICE}"
        ) from error
    except (SafetensorError, RuntimeError, EOFError, LookupError, ValueError, OSError) as error:
        raise BpcaError(f"{name} is cut short or is not a file of weights. {_ADVICE}") from error
    if isinstance(stored, Mapping):
        for held in (*(stored.get(key) for key in _HOLDERS), stored):
            if isinstance(held, Mapping) and any(isinstance(v, Tensor) for v in held.values()):
                return {str(key): value for key, value in held.items()}
    raise BpcaError(f"{name} holds no state dict. {_ADVICE}")


def _unwrapped(weights: dict[str, Tensor], wanted: list[str]) -> dict[str, Tensor]:
    """Without the prefix of a wrapper: `module.` from DataParallel, `model.` from Lightning."""
    if not wanted or wanted[0] in weights:
        return weights
    prefixes = [key.removesuffix(wanted[0]) for key in weights if key.endswith(f".{wanted[0]}")]
    whole = [prefix for prefix in prefixes if all(prefix + key in weights for key in wanted)]
    if len(whole) != 1:
        return weights
    return {k.removeprefix(whole[0]): v for k, v in weights.items() if k.startswith(whole[0])}


def put_weights(model: nn.Module, weights: dict[str, Tensor], source: str) -> None:
    """Load every weight, or say which do not fit. `source` names the file."""
    weights = _unwrapped(weights, [name for name, _ in model.named_parameters()])
    try:
        missing, extra = model.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        first = str(error).splitlines()[:2][-1].strip()
        raise BpcaError(f"The weights in {source} do not fit the network: {first}") from error
    problems = [f"it lacks {listed(missing, 3)}"] if missing else []
    problems += [f"the network has no {listed(extra, 3)}"] if extra else []
    if problems:
        raise BpcaError(f"The weights in {source} do not fit the network: {'; '.join(problems)}.")
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise BpcaError(f"The weights in {source} hold NaN or infinity.")


def has_learned(model: nn.Module) -> bool | None:
    """Whether the model's norm layers have left their starting state. None if it has none."""
    means = [getattr(layer, "running_mean", None) for layer in model.modules()]
    moved = [bool(mean.any()) for mean in means if isinstance(mean, Tensor)]
    norms = [layer for layer in model.modules() if isinstance(layer, nn.LayerNorm | nn.GroupNorm)]
    gains = [
        layer.weight for layer in norms if layer.weight is not None and layer.weight.numel() > 1
    ]
    moved += [bool(gain.max() > gain.min()) for gain in gains]
    return any(moved) if moved else None
