"""The one picture picker. Its choice goes with the user from page to page."""

import secrets
from functools import cache

import streamlit as st

from bpca.analysis.picture import LARGEST_SIDE, Picture
from bpca.data.images import load_image
from bpca.data.samples import DEFAULT_SAMPLE, SAMPLES, load_sample
from bpca.ui import sets, state, text, visitor
from bpca.ui.gallery import gallery, thumbnail
from bpca.ui.uploads import upload

UPLOAD = "upload"
"""An upload is `upload-<tag>` in the URL, so each tab keeps its own. With no tag, the latest."""

_MOST_UPLOADS = 3


@cache
def sample(name: str) -> Picture:
    return Picture.of(load_sample(name), SAMPLES[name].label, credit=SAMPLES[name].credit)


@cache
def sample_thumbnails() -> list[dict[str, str]]:
    return [thumbnail(name, entry.label, sample(name).image) for name, entry in SAMPLES.items()]


def _uploads() -> dict[str, tuple[Picture, dict[str, str]]]:
    """This browser's pictures with their thumbnails, by name in the URL, the latest first."""
    return visitor.kept("pictures") or {}


def _is_upload(reference: str) -> bool:
    return ":" not in reference and reference.partition("-")[0] == UPLOAD


def _take(data: bytes, name: str) -> None:
    picture = Picture.of(load_image(data, max_side=LARGEST_SIDE, name=name), name)
    others = {r: u for r, u in _uploads().items() if (u[0].key, u[0].name) != (picture.key, name)}
    reference = next(iter(_uploads().keys() - others.keys()), f"{UPLOAD}-{secrets.token_hex(3)}")
    latest = reference, (picture, thumbnail(reference, name, picture.image))
    visitor.keep("pictures", dict([latest, *others.items()][:_MOST_UPLOADS]))
    state.write(picture=reference)


def _resolve(reference: str) -> tuple[str, Picture]:
    if _is_upload(reference):
        for name, (picture, _) in _uploads().items():
            if reference in (name, UPLOAD):
                return name, picture
        state.forget("picture")
        state.notify(
            "This link was made with an uploaded picture, which links never hold. If it was "
            "yours, the server no longer has it: upload it again."
        )
        reference = DEFAULT_SAMPLE
    return reference, sample(reference) if reference in SAMPLES else sets.picture(reference)


def current() -> tuple[str, Picture]:
    """The chosen picture, after its name in the URL."""
    return state.read("picture", DEFAULT_SAMPLE, _resolve, "Picture")


def pick() -> Picture:
    """Show the picker, and return the chosen picture."""
    reference, picture = current()
    items = [*(item for _, item in _uploads().values()), *sample_thumbnails()]
    if not _is_upload(reference) and reference not in SAMPLES:
        items = [thumbnail(reference, picture.name, picture.image), *items]
    with st.container(key="controls-picker", horizontal=True, vertical_alignment="center"):
        upload("picture", "Upload a picture", _take)
        if st.button("Data sets", icon=":material/photo_library:"):
            st.session_state.browsing = True
        with st.container(key="strip"):
            chosen = gallery(items, "samples", reference)
    if chosen and chosen != reference:
        state.write(picture=None if chosen == DEFAULT_SAMPLE else chosen)
        state.rerun()
    if st.session_state.get("browsing"):
        sets.browse()
    return picture


def credit(picture: Picture) -> None:
    """Say whose picture it is, at the foot of a page."""
    own = "your upload, which stays in this server's memory and is never in a link"
    about = own if _is_upload(current()[0]) else picture.credit
    st.caption(text.plain(f"Picture: {picture.name}" + (f" ({about})." if about else ".")))
