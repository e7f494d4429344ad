"""Choosing a picture from a data set or a folder. Such a picture is named `set:item`."""

from functools import partial
from pathlib import Path

import streamlit as st

from bpca.analysis.picture import LARGEST_SIDE, Picture
from bpca.analysis.ranking import held_out
from bpca.cache import cached
from bpca.data.datasets import Dataset, open_dataset
from bpca.data.download import DOWNLOADS, is_downloaded, location
from bpca.data.images import within
from bpca.errors import BpcaError
from bpca.files import readable
from bpca.memory import room
from bpca.ui import fetch, ordering, settings, state, text, visitor
from bpca.ui.gallery import gallery, thumbnail

_PER_PAGE = 24
_KNOWN = {name: entry for name, entry in DOWNLOADS.items() if entry.archives}
_ANY_FOLDER = "/"


def set_name(folder: Path) -> str:
    """What a folder is called in links: a known set's name, or else the folder's own."""
    known = (name for name, entry in _KNOWN.items() if entry.folder == folder.name)
    return next(known, readable(folder.name).replace(":", "-"))


def _typed() -> dict[str, Path]:
    """The folders that this browser's user has typed in."""
    return visitor.kept("folders") or {}


def folders() -> dict[str, Path]:
    """The sets that this user can open, by name."""
    downloaded = {name: location(name) for name in _KNOWN if is_downloaded(name)}
    return downloaded | settings.current.folders | _typed()


@cached
def _listing(folder: Path, _modified: int) -> Dataset:
    return open_dataset(folder)


def _open(folder: Path) -> Dataset:
    return _listing(folder, folder.stat().st_mtime_ns if folder.is_dir() else 0)


@cached
def _picture(dataset: Dataset, item: str, credit: str) -> Picture:
    with room():
        image = dataset.picture(item)
        original = partial(dataset.picture, item) if max(image.size) > LARGEST_SIDE else None
        image = within(image, LARGEST_SIDE)
    try:
        mask = dataset.true_mask(item)
    except BpcaError as error:  # Most pages need no mask.
        mask, credit = None, "; ".join(filter(None, [credit, f"no mask: {str(error).rstrip('.')}"]))
    return Picture.of(image, item, mask, credit, original)


def picture(reference: str) -> Picture:
    """The picture named `set:item`."""
    name, _, item = reference.partition(":")
    if name not in (known := folders()):
        raise BpcaError(f"There is no data set {name!r} here.")
    credit = f"{_KNOWN[name].label}: {_KNOWN[name].credit}" if name in _KNOWN else ""
    return _picture(_open(known[name]), item, credit)


@cached
def _thumbnails(dataset: Dataset, items: list[str]) -> tuple[list[dict[str, str]], list[str]]:
    readable, problems = [], []
    for item in items:
        try:
            with room():
                readable.append(thumbnail(item, item, dataset.picture(item)))
        except BpcaError as error:
            problems.append(str(error))
    return readable, problems


def _choose_set() -> str | None:
    labels = {name: entry.label for name, entry in _KNOWN.items()}
    labels |= {name: name for name in folders() if name not in labels}
    if settings.is_private():
        labels[_ANY_FOLDER] = "A folder on this computer"
    first = list(labels).index(next(iter(folders()), "pets"))
    name = st.selectbox("Data set", list(labels), first, labels.__getitem__, key="set")
    if name != _ANY_FOLDER or not settings.is_private():
        return name if name in folders() or fetch.available(name) else None
    if not (typed := st.text_input("Folder", key="set-folder").strip().strip("\"'")):
        return None
    folder = open_dataset(typed).folder
    visitor.keep("folders", _typed() | {set_name(folder): folder})
    return set_name(folder)


def _list_items(dataset: Dataset, name: str) -> ordering.Listed | None:
    orders = {"": "By class"} | ordering.ORDERS
    with st.container(horizontal=True):
        order = st.selectbox("Order", orders, 0, orders.__getitem__, key="set-order")
        if not order:
            items = dataset.items(st.selectbox("Class", dataset.classes, key=f"class-{name}"))
            return ordering.Listed(dict.fromkeys(items, ""), [])
        items = held_out(dataset)
        labels = sorted({dataset.entries[item].label for item in items}, key=str.casefold)
        only = st.selectbox(
            "Class", labels, None, placeholder="All test pictures", key=f"test-class-{name}"
        )
    items = [item for item in items if only in (None, dataset.entries[item].label)]
    return ordering.ordered(dataset, name, items, order)


def _choose_item(name: str) -> str | None:
    dataset = _open(folders()[name])
    if (listed := _list_items(dataset, name)) is None:
        return None
    items = list(listed.captions)
    grid, pages = st.container(), -(-len(items) // _PER_PAGE)
    key = f"set-page-{hash(tuple(items))}"  # Another list starts at its first page.
    start = (st.pagination(pages, key=key) - 1 if pages > 1 else 0) * _PER_PAGE
    readable, problems = _thumbnails(dataset, items[start : start + _PER_PAGE])
    for problem in [*listed.problems, *problems][:3]:
        st.caption(text.plain(problem))
    captioned = [item | {"caption": listed.captions[item["value"]]} for item in readable]
    with grid:
        return gallery(captioned, "set-gallery", grid=True)


def _close() -> None:
    st.session_state.browsing = False


@st.dialog("Choose from a data set", width="medium", on_dismiss=_close)
def browse() -> None:
    """The dialog, which stays open while `browsing` is set in the session."""
    try:
        if (name := _choose_set()) and (item := _choose_item(name)):
            picture(f"{name}:{item}")  # A file that cannot be read leaves the last picture.
            state.write(picture=f"{name}:{item}")
            _close()
            state.rerun()
    except BpcaError as error:
        text.error(error)
