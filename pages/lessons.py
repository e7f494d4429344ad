"""Lessons: short guided walks through the other pages."""

import streamlit as st

from bpca import paths
from bpca.ui import controls, guide, settings, shell, state, text
from bpca.ui.rehearsal import checker


def watch(unfinished: list[checker.Check]) -> None:
    if all(check.done.is_set() for check in unfinished):
        state.rerun()
    st.caption("Checking the links of your own lessons…")


shell.heading("Each step sets up a real page, asks you to **predict**, and then shows the result.")
lessons, problems = guide.catalogue()
for problem in problems:
    state.notify(f"A lesson is left out. {problem}")
checks = checker.checks(lessons)
if unfinished := [check for check in checks if not check.done.is_set()]:
    st.fragment(watch, run_every=1)(unfinished)
if faults := [fault for check in checks for fault in check.faults]:
    listed = "\n".join(f"- {text.plain(fault)}" for fault in faults)
    st.warning(f"These steps open, but not as they are written:\n{listed}", icon=":material/info:")

with st.container(key="lessons", horizontal=True):
    for name, lesson in lessons.items():
        with st.container(border=True, height="stretch", vertical_alignment="distribute"):
            st.markdown(f"**{text.plain(lesson.title)}**  \n{text.plain(lesson.summary)}")
            steps = f"{len(lesson.steps)} step{'s' * (len(lesson.steps) > 1)}"
            if st.button(f"Start · {steps}", icon=":material/play_arrow:", key=f"start-{name}"):
                guide.go(name, lesson, 1)

with controls.toolbar("own"), st.expander("Write your own lesson"):
    st.markdown(
        "A lesson is a text file. Copy one, change its questions, and paste each step's link from "
        "**Share** on the page that you set up. It appears here once it is in this folder:"
    )
    folder = paths.lessons() if settings.is_private() else "lessons, in the server's BPCA_HOME"
    st.code(str(folder), language=None, wrap_lines=True)
    with st.container(horizontal=True):
        for name, lesson in lessons.items():
            file = f"{name}.toml"
            st.download_button(text.plain(file), lesson.source, file, on_click="ignore")
    st.markdown("To take the lessons home, as a site that needs no server:")
    st.code("bpca export --out lessons-site", "bash")
