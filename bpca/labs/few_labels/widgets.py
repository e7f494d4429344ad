"""The Few labels page's view of one forest, and its mixture editor."""

from pathlib import Path

import streamlit as st

from bpca.cache import cached
from bpca.labs.few_labels import study
from bpca.labs.few_labels.figures import timeline, trees
from bpca.labs.few_labels.forest import HIGHEST, LOWEST, SPECIES, Gaussian, Mixture
from bpca.labs.few_labels.study import Setup
from bpca.ui import charts, controls, findings, stage, state
from bpca.ui.components import web_file

_SLIDERS = {
    "leaf": ("Leaf colour: mean", 0.1),
    "blossom": ("Blossom: mean", 0.1),
    "leaf-variance": ("Leaf colour: variance", 0.1),
    "blossom-variance": ("Blossom: variance", 0.1),
    "weight": ("Weight", 1.0),
}

_run = cached(study.run)  # Hundredths of a second: it need not wait in the queue.
_sample = cached(trees.mixture_chart)

_STYLE = Path(__file__).with_name("style.css")


def _edit_species(name: str, usual: Gaussian) -> Gaussian:
    values = []
    with st.container(horizontal=True):
        for (field, (label, step)), *numbers in zip(
            _SLIDERS.items(), LOWEST, HIGHEST, usual, strict=True
        ):
            low, high, default = map(float, numbers)
            key = f"{name.lower()}-{field}"
            values.append(controls.number(key, label, low, high, default, step=step, format="%g"))
    return Gaussian(*values)


def edit_mixture(seed: int) -> Mixture:
    """Sliders for each species' Gaussian, beside a sample of the mixture."""
    left, right = st.columns(2)
    species = []
    for tab, name, usual in zip(left.tabs(SPECIES), SPECIES, Mixture().species, strict=True):
        with tab:
            species.append(_edit_species(name, usual))
    mixture = Mixture(tuple(species))
    left.button(
        "Reset the forest",
        icon=":material/undo:",
        disabled=mixture == Mixture(),
        on_click=state.write,
        kwargs={f"{name.lower()}-{field}": None for name in SPECIES for field in _SLIDERS},
        size="small",
    )
    with right:
        charts.show(_sample(mixture, seed), "A sample of the mixture")
    return mixture


def one_forest(setup: Setup, selector: str, number: int) -> None:
    """The flow and the three charts, all at one round."""
    run = _run(setup, selector)
    with stage.part("flow"):
        st.html(f"<style>{web_file(_STYLE)}</style>{timeline.flow(run, number)}")
    findings.show(timeline.findings(run, number))
