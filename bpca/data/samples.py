"""The pictures that need no upload and no download."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files

from PIL import Image

from bpca.data.images import load_image
from bpca.data.patterns import PATTERNS, card_picture, pattern_picture
from bpca.errors import BpcaError
from bpca.paths import ASSETS


@dataclass(frozen=True)
class Sample:
    """A picture of the gallery. Its group is "Photos" or "Test patterns"."""

    label: str
    credit: str
    group: str
    load: Callable[[], Image.Image]


def _bundled(label: str, file: str, credit: str) -> Sample:
    load = partial(load_image, ASSETS / "samples" / file)
    return Sample(label, f"{credit}, from Wikimedia Commons", "Photos", load)


def _skimage(label: str, file: str, credit: str) -> Sample:
    """A photo inside scikit-image's wheel, read directly, since its own loaders may download."""

    def load() -> Image.Image:
        return load_image((files("skimage") / "data" / file).read_bytes())

    return Sample(label, f"{credit}, from scikit-image", "Photos", load)


SAMPLES: dict[str, Sample] = {
    "kitten": _bundled("Ginger kitten", "kitten.jpg", "GalgenTX, CC BY 2.0, cropped"),
    "dog": _bundled("German shepherd", "dog.jpg", "Hans Kemperman, public domain"),
    "wool": _bundled("Kitten with wool", "wool.jpg", "Loliloli, public domain"),
    "cat": _skimage("Chelsea the cat", "chelsea.png", "Stefan van der Walt, CC0"),
    "astronaut": _skimage("Astronaut", "astronaut.png", "NASA, public domain"),
    "coffee": _skimage("Coffee", "coffee.png", "Rachel Michetti, CC0"),
    "rocket": _skimage("Rocket", "rocket.jpg", "SpaceX, public domain"),
    "camera": _skimage("Photographer", "camera.png", "Lav Varshney, CC0"),
    "brick": _skimage("Bricks", "brick.png", "CC0Textures, CC0"),
    "text": _skimage("Handwriting", "text.png", "Wikipedia, public domain"),
    "galaxies": _skimage("Galaxies", "hubble_deep_field.jpg", "NASA, public domain"),
    "card": Sample("Test card", "Generated", "Test patterns", card_picture),
    **{
        name: Sample(pattern.label, "Generated", "Test patterns", partial(pattern_picture, name))
        for name, pattern in PATTERNS.items()
    },
}
DEFAULT_SAMPLE = "kitten"


def load_sample(key: str) -> Image.Image:
    """A sample as an RGB picture."""
    if key not in SAMPLES:
        raise BpcaError(f"There is no sample named {key!r}. Choose from {', '.join(SAMPLES)}.")
    return SAMPLES[key].load()
