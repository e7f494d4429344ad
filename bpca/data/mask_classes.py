"""A set's classes, found from what all its masks hold and from its legend."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from bpca.data.legends import VOID_COLOUR, Legend, is_ground, plain
from bpca.data.marks import SHADE, UNLABELLED, WHITE, Colour, Contents, Mark, shown
from bpca.data.mask_key import MaskKey
from bpca.errors import BpcaError, refuse

_SPECK = 0.002
"""A mark that never covers more of a mask than this may be a slip, and no class."""
_MOSTLY = 0.75
_LIST_THEM = "list the classes in classes.txt, each on a line with its value first, as in: 128 road"


@dataclass(frozen=True)
class Survey:
    """What a set's masks hold. A mask that comes alone is a set of one."""

    files: tuple[Contents, ...]
    legend: Legend | None = None

    @cached_property
    def held(self) -> Counter[Mark]:
        """How many files hold each mark."""
        return Counter(mark for file in self.files for mark in file.marks)

    @property
    def numbers(self) -> list[int]:
        return sorted(mark for mark in self.held if isinstance(mark, int))

    @property
    def labels(self) -> list[str]:
        spellings = {plain(mark): mark for mark in self.held if isinstance(mark, str)}
        return [spellings[name] for name in sorted(spellings)]

    @cached_property
    def is_coloured(self) -> bool:
        """Whether only colours tell classes apart: palettes may be renumbered file by file."""
        pairs = {p for f in self.files if f.colours for p in zip(f.marks, f.colours, strict=True)}
        vivid = [(mark, colour) for mark, colour in pairs if len(set(colour)) > 1]
        marks, colours = {mark for mark, _ in vivid}, {colour for _, colour in vivid}
        renumbered = len(marks) < len(vivid) > len(colours)
        return renumbered or any(isinstance(mark, tuple) for mark in marks)

    def holding(self, *marks: Mark) -> list[Contents]:
        return [file for file in self.files if set(marks) <= set(file.marks)]


def find_key(survey: Survey) -> MaskKey:
    """The set's own classes."""
    legend = survey.legend
    if legend and legend.colours:
        key = _colour_key(legend)
        if len(key) == 2 and 0 in key and WHITE in (two_classes(survey) or {}):
            key = replace(key, aliases={WHITE: 1 - key.index(0)})
    elif survey.labels:
        key = _label_key(survey)
    elif (two := two_classes(survey)) and (both := _two_class_key(survey, two)):
        key = both
    elif survey.is_coloured:
        key = _unnamed_colour_key(survey)
    else:
        key = _named_key(survey, legend) if legend else _counted_key(survey)
    check_unlabelled(survey, key)
    return key


def two_classes(survey: Survey) -> dict[Mark, int] | None:
    """0 for the ground's mark and 1 for the object's, if the masks hold no other classes.

    Tools write an object as 1, as white, or in a colour, and one set may hold all three.
    """
    marks = set(survey.held) - {0, VOID_COLOUR}
    others = marks - {1, WHITE}
    greys = [mark for mark in others if isinstance(mark, int)]
    beside = any(len(set(file.marks) - {0}) > 1 for file in survey.holding(WHITE))
    if (survey.legend and survey.legend.has_void) or (beside and not greys):
        marks.discard(WHITE)
    if len(others) > 1 or any(len(marks & set(file.marks)) > 1 for file in survey.files):
        return None
    if greys and (greys[0] < SHADE or len(marks) > 1):
        return None
    counts = [survey.held[mark] for mark in marks]
    if others and len(marks) > 1 and max(counts) < _MOSTLY * sum(counts):
        return None  # A colour and white that are both common are two kinds of object.
    return {0: 0} | dict.fromkeys(marks, 1)


def check_unlabelled(survey: Survey, key: MaskKey) -> None:
    """Refuse to read the objects of black-and-white masks as unlabelled pixels."""
    if survey.legend and survey.legend.has_void:
        return
    white = [file for file in survey.files if set(file.marks) == {0, WHITE}]
    white = [file for file in white if UNLABELLED in key.classes_of(file) and file.colours]
    beside = [file for file in survey.holding(WHITE) if set(file.marks) - {0, WHITE}]
    if len(white) <= len(beside):
        return
    numbered = [file for file in survey.files if set(file.marks) - {0, WHITE}]
    odd = numbered if 0 < len(numbered) < len(white) else white
    refuse(
        [f"{file.name} holds {shown(file.marks)}." for file in odd],
        f"Black-and-white masks do not go with the classes {shown(key.values)}: their white would "
        "count as unlabelled. Save every mask with the same values, or, if white is unlabelled, "
        "give classes.txt each class's value and the line: 255 unlabelled",
    )


def _colour_key(legend: Legend) -> MaskKey:
    names, colours, values = legend.names, legend.colours, legend.values
    if len(set(colours)) < len(colours):
        raise BpcaError(f"{legend.source} gives two classes one colour. Give each its own.")
    if (0, 0, 0) not in colours and 0 not in values and not any(map(is_ground, names)):
        names, colours, values = (
            ("background", *names),
            ((0, 0, 0), *colours),
            values and (0, *values),
        )
    indices = {colour: index for index, colour in enumerate(colours)}
    return MaskKey(names, values or tuple(range(len(names))), indices)


def _unnamed_colour_key(survey: Survey) -> MaskKey:
    largest: dict[Colour, tuple[float, str]] = {}
    for file in survey.files:
        for colour, share in zip(file.colours, file.shares, strict=True):
            largest[colour] = max(largest.get(colour, (0.0, "")), (share, file.name))
    colours = sorted(set(largest) - {VOID_COLOUR})
    refuse(
        [f"{largest[c][1]} holds a speck of {c}." for c in colours if largest[c][0] < _SPECK],
        "Save the masks without soft edges, or name each class's colour in labelmap.txt, as in: "
        "leaf:220,30,30",
    )
    names = tuple("#{:02x}{:02x}{:02x}".format(*colour) for colour in colours)
    if survey.legend:
        raise BpcaError(
            f"The masks are in colour, but {survey.legend.source} gives no colours. Write each "
            f"class with its colour, as in: leaf:220,30,30. The masks hold {shown(tuple(colours))}."
        )
    return MaskKey(names, tuple(range(len(names))), {c: k for k, c in enumerate(colours)})


def _label_key(survey: Survey) -> MaskKey:
    """Shapes name their classes. Whatever no shape covers is the background."""
    legend = survey.legend or Legend("", tuple(survey.labels))
    if 0 in legend.values:
        return MaskKey(legend.names, legend.values)
    ground = next((name for name in legend.names if is_ground(name)), "background")
    names = (ground, *(name for name in legend.names if name != ground))
    return MaskKey(names, tuple(range(len(names))))


def _two_class_key(survey: Survey, two: dict[Mark, int]) -> MaskKey | None:
    """None if the legend tells of other classes, or if the masks hold only one."""
    objects = [mark for mark in two if mark != 0]
    if not objects or 0 not in survey.held:
        return None
    commonest = max(objects, key=lambda mark: (survey.held[mark], mark == 1))
    value = commonest if isinstance(commonest, int) else WHITE
    names: tuple[str, ...] = ("class 0", f"class {value}")
    values: tuple[int, ...] = (0, value)
    if legend := survey.legend:
        names, values = legend.names, legend.values or values
        if len(names) == 1:
            names, values = ("background", *names), (0, values[-1])
        three = WHITE in values and WHITE in survey.held and WHITE not in two
        if len(names) != 2 or 0 not in values or three:
            return None
    return MaskKey(names, values, aliases=dict.fromkeys(objects, 1 - values.index(0)))


def _named_key(survey: Survey, legend: Legend) -> MaskKey:
    names, held = legend.names, [value for value in survey.numbers if value != UNLABELLED]
    grounded = any(map(is_ground, names))
    if legend.values:
        key = MaskKey(names, legend.values)
        if 0 in held and 0 not in legend.values and not grounded:
            shifted = set(held) == {value - 1 for value in legend.values}
            if not shifted:  # Such a list counts from 1 where its masks count from 0.
                return replace(key, names=("background", *names), values=(0, *legend.values))
        return key
    count, top = len(names), max(held, default=0)
    if 0 in held and top == count and not grounded:
        return MaskKey(("background", *names), tuple(range(count + 1)))
    if 0 in held and top == count - 2 > 0 and is_ground(names[1]):
        raise BpcaError(
            f"{legend.source} has {count} lines for {count - 1} classes, and {names[0]!r} may be "
            f"its header. Take that line out, or {_LIST_THEM}"
        )
    if legend.header and 0 not in held and top == count + 1:
        return MaskKey((legend.header, *names), tuple(range(1, top + 1)))
    if top > count and len(spread := _class_values(survey)) == count:
        return MaskKey(names, spread)
    first = 0 if 0 in held or names[0] == "_background_" else 1
    return MaskKey(names, tuple(range(first, first + count)))


def _class_values(survey: Survey) -> tuple[int, ...]:
    """255 is a class among greys that were chosen to be seen, and unlabelled among numbers."""
    counted = any(0 < value < SHADE for value in survey.numbers)
    return tuple(value for value in survey.numbers if value != UNLABELLED or not counted)


def _counted_key(survey: Survey) -> MaskKey:
    values = _class_values(survey)
    gap = next(value for value in range(1, len(values) + 2) if value not in values)
    large = {
        mark
        for file in survey.files
        for mark, share in zip(file.marks, file.shares, strict=True)
        if share >= _SPECK
    }
    refuse(
        [
            f"{survey.holding(value)[0].name} holds {value}, and no mask has more than a speck."
            for value in values
            if value > gap and value not in large
        ],
        f"Mend the masks, or {_LIST_THEM}",
    )
    return MaskKey(tuple(f"class {value}" for value in values), values)


def check_trainable(key: MaskKey, survey: Survey) -> None:
    """Refuse classes that no network could be trained on."""
    distinct = len(set(key.values)) == len(set(key.names)) == len(key.names)
    if not (distinct and 2 <= len(key) <= UNLABELLED and 0 <= min(key) <= max(key) <= WHITE):
        raise BpcaError(
            "Segmentation needs 2 to 255 classes, each with its own name and its own value up to "
            f"255, and {survey.legend.source if survey.legend else 'the data'} gives the values "
            f"{shown(key.values)}."
        )
