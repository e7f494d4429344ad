"""Results: which pooling when, the thesis's claims, and the user's own runs."""

from bpca.ui import controls, shell
from bpca.views.results import widgets

THESIS = (
    "The master's thesis that tried BPCA (block principal component analysis) as a pooling, run "
    "again. Its figures are **quoted** and ours come from other data, so judge the operators "
    "against **each other**."
)
VIEWS = {
    "when": (
        "Which pooling, when",
        widgets.which_pooling,
        "The average and BPCA (block principal component analysis) against max pooling. "
        "**Right of the line** beats max; a bar that crosses it shows no clear difference. "
        "The score is accuracy or, for masks, *mIoU*: their overlap with the true ones.",
    ),
    "verdicts": ("The thesis", widgets.verdicts, THESIS),
    "runs": ("Trainings", widgets.trainings, "How the bundled networks, and yours, **learned**."),
    "phases": ("Phases", widgets.phases, THESIS),
    "comparisons": (
        "Comparisons",
        widgets.comparisons,
        "Operators under **one recipe**, as `bpca compare` reports them.",
    ),
}

sentence = shell.heading()
labels = {name: label for name, (label, _, _) in VIEWS.items()}
_, show, words = VIEWS[controls.choice("view", "View", labels, label_visibility="collapsed")]
sentence.markdown(words)
show()
widgets.caveats()
