"""VGG-16's weights, kept in the Hugging Face cache, which other programs share."""

import errno
from pathlib import Path
from typing import Any

from bpca.errors import BpcaError
from bpca.progress import Report


def folder() -> Path:
    """The model's folder in the cache."""
    from huggingface_hub import constants

    from bpca.models.vgg import REPO

    return Path(constants.HF_HUB_CACHE, f"models--{REPO.replace('/', '--')}")


def has_vgg16() -> bool:
    """Whether the weights are in the cache."""
    from bpca.models.vgg import weights_path

    return weights_path() is not None


def fetch_vgg16(report: Report) -> None:
    """Download the weights, reporting the fraction done. What `report` raises passes through."""
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm

    from bpca.models.vgg import FILENAME, REPO

    reporting = False

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal reporting
            self.n += n or 0
            reporting = True
            report(min(self.n / (self.total or float("inf")), 1.0), text="Downloading VGG-16")
            reporting = False

    # Xet downloads on threads of its own, where `report` could not cancel it.
    xet_was_off, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        hf_hub_download(REPO, FILENAME, tqdm_class=Bar)
    except Exception as error:  # the hub's errors share no base class
        if reporting or getattr(error, "errno", None) in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        raise BpcaError(
            f"Cannot download {REPO} from {constants.ENDPOINT} ({type(error).__name__}). Check the "
            "network, and that HF_HUB_OFFLINE is not set, then try again."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_XET = xet_was_off
