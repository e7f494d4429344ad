"""The picture that a page or a command works on."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from bpca.cache import cached
from bpca.data.images import full_size, quarter_turn, to_tensor, within
from bpca.data.masks import TrueMask
from bpca.files import readable

if TYPE_CHECKING:
    from torch import Tensor

LARGEST_SIDE = 1024
"""Pages keep no more of a picture than this: the networks see far less."""


@dataclass(frozen=True, eq=False)
class Picture:
    """An RGB picture, and its true mask if it has one."""

    key: str
    """Covers the name, credit and mask with the pixels: a cached result may hold any of them, and
    must never bring one visitor's to another."""
    name: str
    """May be a user's text, such as a file's name."""
    image: Image.Image
    mask: TrueMask | None = None
    credit: str = ""
    original: Callable[[], Image.Image] | None = None
    """Reads the picture at its own size, if `image` is a reduced copy of a file that stays."""

    @classmethod
    def of(
        cls,
        image: Image.Image,
        name: str,
        mask: TrueMask | None = None,
        credit: str = "",
        original: Callable[[], Image.Image] | None = None,
    ) -> "Picture":
        name = readable(name)
        shape = image.size, full_size(image), quarter_turn(image)
        about = (shape, name, credit, mask and mask.key, bool(original))
        digest = hashlib.sha256(repr(about).encode() + image.tobytes())
        return cls(digest.hexdigest(), name, image, mask, credit, original)

    @property
    def aspect(self) -> float:
        """Width over height."""
        return self.image.width / self.image.height

    def tensor(self, size: int) -> "Tensor":
        """The whole picture as a network takes it: (3, size, size) in [0, 1]."""
        return to_tensor(self.image, size)

    @cached
    def shown(self, side: int = 384) -> Image.Image:
        """The picture within a square of `side` pixels. A small picture is left as it is."""
        return within(self.image, side)
