"""The one picture picker. Its choice goes with the user from page to page."""

import io
import secrets
import time
from functools import cache

import streamlit as st
from PIL import Image

from bpca.analysis.picture import LARGEST_SIDE, Picture
from bpca.cache import recall, remember
from bpca.data.images import load_image
from bpca.data.samples import DEFAULT_SAMPLE, SAMPLES, load_sample
from bpca.memory import MB
from bpca.ui import sets, state, text, visitor
from bpca.ui.gallery import gallery, thumbnail
from bpca.ui.uploads import upload

UPLOAD = "upload"
"""An upload is `upload-<tag>` in the URL, so each tab keeps its own. With no tag, the latest."""

_MOST_UPLOADS = 3


class _Upload(Picture):
    """A picture as a small file. Its pixels take many times as much, so only the cache holds them,
    and not every session and result that refers to it."""

    def __init__(self, picture: Picture, file: bytes, reference: str) -> None:
        own = {name: value for name, value in vars(picture).items() if name != "image"}
        vars(self).update(own)
        self.file, self.info, self.shape = file, picture.image.info, picture.aspect
        self.thumbnail = thumbnail(reference, picture.name, picture.shown())
        self.time = time.monotonic()
        remember((UPLOAD, self.key), picture.image)

    @property
    def image(self) -> Image.Image:
        if (image := recall((UPLOAD, self.key))) is None:
            image = load_image(self.file, max_side=LARGEST_SIDE)
            image.info = self.info
            remember((UPLOAD, self.key), image)
        return image

    @property
    def aspect(self) -> float:
        return self.shape


@cache
def sample(name: str) -> Picture:
    return Picture.of(load_sample(name), SAMPLES[name].label, credit=SAMPLES[name].credit)


@cache
def sample_thumbnails() -> list[dict[str, str]]:
    return [thumbnail(name, entry.label, sample(name).image) for name, entry in SAMPLES.items()]


def _uploads() -> dict[str, _Upload]:
    """This browser's pictures by name in the URL, the latest first."""
    return dict(sorted(visitor.all_kept(f"{UPLOAD}-").items(), key=lambda each: -each[1].time))


def _is_upload(reference: str) -> bool:
    return ":" not in reference and reference.partition("-")[0] == UPLOAD


def _take(data: bytes, name: str) -> None:
    picture = Picture.of(load_image(data, max_side=LARGEST_SIDE, name=name), name)
    if len(data) > MB:
        picture.image.save(file := io.BytesIO(), "WEBP", lossless=True, method=0, quality=0)
        data = file.getvalue()
    same = (reference for reference, each in _uploads().items() if each.key == picture.key)
    reference = next(same, f"{UPLOAD}-{secrets.token_hex(3)}")
    visitor.keep(reference, _Upload(picture, data, reference))
    for old in list(_uploads())[_MOST_UPLOADS:]:
        visitor.drop(old)
    state.write(picture=reference)


def _resolve(reference: str) -> tuple[str, Picture]:
    if _is_upload(reference):
        name = next(iter(_uploads()), "") if reference == UPLOAD else reference
        if own := visitor.kept(name):
            return name, own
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
    items = [*(each.thumbnail for each in _uploads().values()), *sample_thumbnails()]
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
