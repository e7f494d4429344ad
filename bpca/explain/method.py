"""The facts that a method's registry entry carries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bpca.explain.options import Options
from bpca.explain.results import Steps
from bpca.explain.scorer import Scorer


@dataclass(frozen=True)
class Method:
    """A method as pages and commands know it. Those with one `run` and equal options share it."""

    label: str
    summary: str
    run: Callable[[Scorer, Options, int], Steps]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """How each preset differs from the defaults. Pixels are for a picture of 256."""
    small_presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Further changes for a picture of 64 px or less."""
    in_pixels: tuple[str, ...] = ()
    """The options that grow with the picture."""
    output: int = 0
    """Which of a shared `run`'s results is this method's."""
    passes: Callable[[Options, tuple[int, int]], int] = lambda options, _size: options.samples or 1
    needs_gradient: bool = True
    """Such passes are slower, and each zone needs its own."""
    until_right: str = ""
    """The option without which the method goes on until its map is right."""
    signed: bool = False
    """Whether a negative value is evidence against."""
    centred: bool = False
    """Whether its values lie close around the mean score, which is taken off to draw them."""
    only_for: bool = False
    """Whether it is signed at heart, but drops the evidence against."""
    by_pixel: bool = False
    """Whether each pixel has a value of its own, which is speckle unless it is smoothed."""
    caveat: str = ""
    """Where its map misleads, in a few words."""
    repeated: bool = False
    """Whether the page can run it with several seeds, to show how far they agree."""

    @property
    def sides(self) -> tuple[str, ...]:
        """The evidence that its map tells apart. With none, it shows only what matters."""
        if self.signed or self.centred:
            return "for", "against"
        return ("for",) if self.only_for else ()

    def scaled(self, options: Mapping[str, Any], factor: float) -> dict[str, Any]:
        """`options` for a picture whose side is `factor` times as long."""
        sizes = {name: options[name] for name in self.in_pixels if options.get(name)}
        return {**options, **{name: max(1, round(size * factor)) for name, size in sizes.items()}}
