"""Pretrained weights, kept in the Hugging Face cache, which other programs share."""

import errno
from pathlib import Path
from typing import Any

from bpca.errors import BpcaError
from bpca.progress import Report

VGG16, RESNET18 = "timm/vgg16.tv_in1k", "timm/resnet18.a1_in1k"
_FILE = "model.safetensors"


def folder(repo: str) -> Path:
    """The model's folder in the cache."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")


def cached_weights(repo: str) -> Path | None:
    """The downloaded weights, if any. It never asks the network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repo, _FILE)
    return Path(found) if isinstance(found, str) else None


def fetch(repo: str, label: str, report: Report) -> None:
    """Download the weights, reporting the fraction done. What `report` raises passes through."""
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm

    reporting = False

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal reporting
            self.n += n or 0
            reporting = True
            report(min(self.n / (self.total or float("inf")), 1.0), text=f"Downloading {label}")
            reporting = False

    # Xet downloads on threads of its own, where `report` could not cancel it.
    xet_was_off, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        hf_hub_download(repo, _FILE, tqdm_class=Bar)
    except Exception as error:  # the hub's errors share no base class
        if reporting or getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        raise BpcaError(
            f"Cannot download {repo} from {constants.ENDPOINT} ({type(error).__name__}). Check the "
            "network, and that HF_HUB_OFFLINE is not set, then try again."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_XET = xet_was_off
