"""Reading a set's masks in the classes of a network that may have been trained on others."""

from dataclasses import replace

from bpca.data.legends import is_ground, plain
from bpca.data.marks import UNLABELLED, Mark, shown
from bpca.data.mask_classes import Survey, check_unlabelled, find_key, two_classes
from bpca.data.mask_key import MaskKey
from bpca.errors import BpcaError


def scoring_key(survey: Survey, trained: MaskKey) -> MaskKey:
    """The network's key, extended to these masks: by class names if they have any, or by values."""
    key = _by_names(survey, trained) or _by_values(survey, trained)
    if not _outlines_an_object(trained):
        return key
    marked = {index for file in survey.files for index in key.classes_of(file)}
    return key if marked & set(range(2, len(key))) else replace(key, lacking=(*range(2, len(key)),))


def _outlines_an_object(key: MaskKey) -> bool:
    """Whether its classes are as Oxford-IIIT Pet's: an object, its background and their border."""
    return (
        key.values[:2] == (1, 2) and is_ground(key.names[1]) and key.names[2:] in ((), ("border",))
    )


def _ground(key: MaskKey) -> int | None:
    """The background's index, if the other class of a two-class mask can only be one thing."""
    if _outlines_an_object(key):
        return 1
    if len(key) != 2:
        return None
    return key.index(0) if 0 in key else _named_ground(key)


def _named_ground(key: MaskKey) -> int | None:
    return next((index for index, name in enumerate(key.names) if is_ground(name)), None)


def _name(name: str) -> str:
    return "background" if is_ground(name) else plain(name)


def _by_names(survey: Survey, trained: MaskKey) -> MaskKey | None:
    if not (survey.legend or survey.labels):
        return None
    own = find_key(survey)
    marked = {k for file in survey.files for k in own.classes_of(file)} - {None, UNLABELLED}
    theirs = {_name(name): index for index, name in enumerate(trained.names)}
    shared = {k: theirs[_name(n)] for k, n in enumerate(own.names) if _name(n) in theirs}
    if marked <= set(shared):
        return _translated(survey, own, trained, shared)
    ground, own_ground = _ground(trained), _named_ground(own)
    if own_ground is None and not shared:
        own_ground = _ground(own)
    if len(own) == 2 and ground is not None and own_ground is not None:
        return _translated(survey, own, trained, {own_ground: ground, 1 - own_ground: 1 - ground})
    moved = any(own[k] != trained[index] for k, index in shared.items())
    if moved or survey.labels or survey.is_coloured:
        raise BpcaError(
            f"The masks' classes are {shown(own.names)}, and the network's are "
            f"{shown(trained.names)}. Name them alike, or choose a network trained on these."
        )
    return None


def _translated(survey: Survey, own: MaskKey, trained: MaskKey, indices: dict[int, int]) -> MaskKey:
    """`trained`, reading each file as `own` does, with its classes renumbered by `indices`."""
    renumbered: dict[int | None, int] = {UNLABELLED: UNLABELLED}
    renumbered.update(indices.items())
    aliases: dict[Mark, int | None] = {
        plain(mark) if isinstance(mark, str) else mark: renumbered.get(index)
        for file in survey.files
        for mark, index in zip(file.marks, own.classes_of(file), strict=True)
    }
    colours = {colour: indices[k] for colour, k in own.colours.items() if k in indices}
    return replace(trained, colours=colours, aliases=aliases)


def _by_values(survey: Survey, trained: MaskKey) -> MaskKey:
    key, ground = trained, _ground(trained)
    fits = not any(trained.strays(file) for file in survey.files)
    by_own_values = fits and 0 not in trained and set(survey.held) != {UNLABELLED}
    if fits and trained.colours and survey.is_coloured:
        return key
    if ground is not None and (two := two_classes(survey)) and not by_own_values:
        key = replace(
            key, aliases={mark: abs(ground - is_object) for mark, is_object in two.items()}
        )
    elif _outlines_an_object(trained) and _counts_from_zero(survey, len(trained)):
        key = replace(key, aliases={index: index for index in range(len(trained))})
    odd = [file for file in survey.files if key.strays(file)]
    if len(odd) > len(survey.files) / 10:  # A few such files are refused when they are read.
        classes = zip(trained.values, trained.names, strict=True)
        raise BpcaError(
            f"{odd[0].name} holds the values {shown(odd[0].marks)}, so its classes are unclear. "
            f"Save it as a PNG with the values {shown([f'{v} {name}' for v, name in classes])}"
            + ("." if ground is None else ", or as white on black.")
        )
    check_unlabelled(survey, key)
    return key


def _counts_from_zero(survey: Survey, classes: int) -> bool:
    """Many tools write 0 for the background, but it then lines the pictures' frames."""
    frames = [file.frame for file in survey.files]
    whole = set(survey.held) - {UNLABELLED} == set(range(classes))
    return whole and frames.count(0) <= frames.count(1)
