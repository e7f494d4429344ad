"""The picker's controls for listing test pictures by how two networks differ on them."""

from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from bpca.analysis import networks, ranking
from bpca.analysis.networks import Entry
from bpca.analysis.ranking import Ranking
from bpca.cache import key_of
from bpca.data.datasets import Dataset
from bpca.errors import BpcaError
from bpca.models import SEGMENTATION
from bpca.ui import jobs, models, state, text

ORDERS = {
    "disagree": "Two networks disagree",
    "second": "Second scores better",
    "first": "First scores better",
}


class Listed(NamedTuple):
    """Pictures in order, each with what to write under it."""

    captions: dict[str, str]
    problems: list[str]


def _choose_pair(dataset: Dataset, name: str) -> tuple[Entry, Entry]:
    known = [entry for entry in networks.catalogue().values() if entry.classes]
    known.sort(key=lambda e: (not ranking.can_score(e, dataset), e.task != SEGMENTATION))
    by_name = {entry.name: entry for entry in known}
    labels = {entry.name: entry.label for entry in known}
    with st.container(horizontal=True):
        first = by_name[st.selectbox("First", by_name, 0, labels.__getitem__, key=f"first-{name}")]
        if not (rivals := ranking.rivals(first)):
            raise BpcaError(f"No other network has the classes of {first.name}.")
        usual = networks.members(first.family, like=first).get("bpca", first).name
        place = list(rivals).index(usual) if usual in rivals else 0
        key = f"second-{name}-{first.name}"
        return first, rivals[st.selectbox("Second", rivals, place, labels.__getitem__, key=key)]


def _compute(
    dataset: Dataset, items: list[str], pair: tuple[Entry, Entry], scored: bool
) -> Ranking | None:
    key = key_of(("ranking", dataset, items, pair, scored))
    if (held := st.session_state.get("ranking")) and held[0] == key:
        return held[1]
    if not models.available(pair):
        return None
    context = get_script_run_ctx()
    if context and context.fragment_ids_this_run:
        state.rerun()  # A dialog can run alone, but the queue follows runs of the whole page.
    rank = ranking.by_score if scored else ranking.by_disagreement
    outcome = jobs.run(
        key, partial(rank, dataset, items, pair), f"Comparing {len(items):,} pictures"
    )
    if outcome.done:
        st.session_state.ranking = key, outcome.value
    return outcome.value


def ordered(dataset: Dataset, name: str, items: list[str], order: str) -> Listed | None:
    """Ask for two networks, and list `items` in one of the `ORDERS`. None until that is known."""
    pair = first, second = _choose_pair(dataset, name)
    scored, is_masks = order != "disagree", first.task == SEGMENTATION
    if scored and not ranking.can_score(first, dataset):
        lacks = "has no masks" if is_masks else f"lacks the classes of {first.name}"
        raise BpcaError(f"This set {lacks} to score against. Order it by disagreement instead.")
    if (found := _compute(dataset, items, pair, scored)) is None:
        return None
    if scored:
        measure = "mIoU" if is_masks else "probability of the true class"
        about = f"the {measure} with {second.label}, less that with {first.label}"
    else:
        about = f"the share of {'pixels' if is_masks else 'probability'} on which the two disagree"
    st.caption(text.plain(f"Under each picture is {about}."))
    figures = found.figures[:: -1 if order == "first" else 1]
    form = "+.2f" if scored else ".1%"
    return Listed({item: f"{v:{form}}".replace("-", "−") for item, v in figures}, found.problems)
