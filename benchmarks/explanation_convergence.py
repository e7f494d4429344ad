"""How near each method's map is to a converged run's, and whether the rough ones are marked.

    python benchmarks/explanation_convergence.py FOLDER [--pictures N] [--preset P] [--only M]...

The pictures, evenly spaced through the folder, take the three bundled U-Nets in turn. A converged
run has another seed and `--times` the samples, or 192 steps that are dense near black. The other
methods leave nothing to chance.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor

from bpca.analysis import explanations, networks, zones
from bpca.analysis.picture import Picture
from bpca.data.images import find_images, load_image
from bpca.explain import METHODS, Attribution, stream
from bpca.explain.noise import correlations
from bpca.explain.scorer import Scorer
from bpca.memory import reuse_freed_memory

STEPS = 192


def integral(subject: zones.Subject, target: Tensor) -> Tensor:
    """Integrated Gradients by the midpoint rule in u, where the brightness is u²."""
    scorer = Scorer(subject.network.predict, subject.image, [target])
    total = torch.zeros_like(scorer.image)
    for u in ((torch.arange(STEPS) + 0.5) / STEPS).to(total).view(-1, 1, 1, 1).split(scorer.batch):
        images = (u**2 * scorer.image).requires_grad_()
        total += (2 * u * torch.autograd.grad(scorer(images).sum(), images)[0]).sum(0) / STEPS
    return (total * scorer.image).mean(0)[None].cpu()


def compare(
    subject: zones.Subject, names: list[str], preset: str, times: int
) -> dict[str, tuple[Attribution, float]]:
    """Each method's result, and its correlation with the converged map."""
    model, target = subject.network.predict, subject.target(zones.Zone(subject.usual_class()))
    request = explanations.request(names, preset, subject.side)
    longer = {
        name: {**options, "samples": times * options["samples"]}
        for name, options in request.items()
        if "samples" in options
    }
    *_, short = stream(model, subject.image, [target], request)
    converged = {name: integral(subject, target) for name in request if name not in longer}
    if longer:
        *_, long = stream(model, subject.image, [target], longer, seed=1)
        converged |= {name: result.maps for name, result in long.results.items()}
    return {
        name: (result, float(correlations(result.maps, converged[name])))
        for name, result in short.results.items()
    }


def main(
    folder: Path,
    pictures: int = 6,
    preset: str = "quick",
    times: int = 4,
    only: list[str] | None = None,
) -> None:
    names = only or [name for name, m in METHODS.items() if {"samples", "steps"} & set(m.defaults)]
    reuse_freed_memory(512)
    paths, found = find_images(folder), defaultdict(list)
    unets = networks.across("unet", ["max", "avg", "bpca"])
    for number, place in enumerate(np.linspace(0, len(paths) - 1, pictures, dtype=int)):
        network, picture = unets[number % 3], Picture.of(load_image(paths[place]), "")
        subject = zones.predict(network, picture)
        for name, (result, r) in compare(subject, names, preset, times).items():
            found[name].append((r, result.is_rough))
            mark = "rough" if result.is_rough else "not marked"
            case = f"{paths[place].name}, {network.pooling}, {name}"
            print(f"{case}: r {r:.2f}, {mark}. {result.accuracy}", flush=True)
    print("\n| Method | Median r | Lowest r | Marked rough | Lowest r not marked |")
    print("|---" * 5 + "|")
    for name, runs in found.items():
        values, unmarked = [r for r, _ in runs], [r for r, is_rough in runs if not is_rough]
        cells = [METHODS[name].label, f"{np.median(values):.2f}", f"{min(values):.2f}"]
        cells += [str(len(runs) - len(unmarked)), f"{min(unmarked):.2f}" if unmarked else ""]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    typer.run(main)
