"""The maps that the page opens on, made before anyone asks for them."""

from bpca.analysis import explanations, networks
from bpca.analysis.zones import Zone, predict_across
from bpca.data.samples import DEFAULT_SAMPLE
from bpca.explain.methods import PAGE_DEFAULT, PAGE_PRESET
from bpca.progress import Report
from bpca.ui import controls, picker


def prepare(report: Report) -> None:
    """One map at a time, so that those which a visitor has got meanwhile are not made again."""
    picture = picker.sample(DEFAULT_SAMPLE)
    subjects = predict_across(networks.DEFAULT_FAMILY, controls.THREE, picture, report)
    zone = Zone(subjects[0].usual_class())
    for subject in subjects:
        for method in PAGE_DEFAULT:
            request = explanations.request([method], PAGE_PRESET, subject.side)
            explanations.explain([subject], [zone], request, report=report)
