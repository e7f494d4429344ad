"""Results: our figures beside the thesis's, and the user's own runs."""

from bpca.ui import controls, shell
from bpca.views.results import widgets

VIEWS = {
    "verdicts": ("Verdicts", widgets.verdicts),
    "runs": ("Trainings", widgets.trainings),
    "phases": ("Phases", widgets.phases),
    "comparisons": ("Comparisons", widgets.comparisons),
}

shell.heading(
    "The thesis's experiments, run again. Its figures are **quoted** and ours come from other "
    "data, so judge the operators against **each other**."
)
view = controls.choice(
    "view",
    "View",
    {name: label for name, (label, _) in VIEWS.items()},
    label_visibility="collapsed",
)
VIEWS[view][1]()
widgets.caveats()
