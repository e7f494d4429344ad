"""The explanations' speed against Xplique, plain Captum and lime, with equal numbers of passes.

    python benchmarks/explanations.py XPLIQUE_PYTHON [--one-thread] [--repeats N] [--only METHOD]...

XPLIQUE_PYTHON is the interpreter of an environment with `pip install xplique`. Every peer runs
`unet-max` on the CPU. Ours runs that and `unet-bpca`, in float32 and, where the hardware has it, in
bfloat16. Each ratio is to the fastest peer, and each time the best of the repeats, which take
turns. With `--one-thread`, times are one thread's CPU time, which suits a busy machine.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from captum import attr
from lime.lime_image import LimeImageExplainer
from torch import Tensor, nn

from bpca import load_checkpoint
from bpca.data.images import to_tensor
from bpca.data.samples import load_sample
from bpca.devices import CPU, has_fast_bfloat16
from bpca.explain import METHODS, class_zone, stream
from bpca.explain.noise import correlations
from bpca.models.inference import for_inference

# Our options, then Xplique's class and options. Sobol takes 208 passes here and 216 there.
CASES: dict[str, tuple[dict[str, int], str, dict[str, int]]] = {
    "occlusion": ({"patch": 16, "stride": 8}, "Occlusion", {"patch_size": 16, "patch_stride": 8}),
    "rise": ({"samples": 224}, "Rise", {"nb_samples": 224}),
    "sobol": (
        {"grid": 5, "samples": 8},
        "SobolAttributionMethod",
        {"grid_size": 5, "nb_design": 8},
    ),
    "hsic": ({"samples": 224}, "HsicAttributionMethod", {"grid_size": 8, "nb_design": 224}),
    "saliency": ({}, "Saliency", {}),
    "gradient-input": ({}, "GradientInput", {}),
    "integrated-gradients": ({"steps": 32}, "IntegratedGradients", {"steps": 32}),
    "smoothgrad": ({"samples": 32}, "SmoothGrad", {"nb_samples": 32}),
    "grad-cam": ({}, "", {}),
    "lime": ({"samples": 224}, "", {}),
}
SOBOL_PASSES = 208 / 216

Timer = Callable[[], float]


def timed(clock: Timer, work: Callable[[], object]) -> float:
    started = clock()
    work()
    return clock() - started


@contextmanager
def xplique(
    python: Path, model: nn.Module, image: Tensor, targets: Tensor, one_thread: bool
) -> Iterator[Callable]:
    """A function from an explainer's name, options and number of zones to its seconds."""
    arrays = {key.removeprefix("network."): value for key, value in model.state_dict().items()}
    planes = {"image": image, "targets": targets, "probabilities": model(image[None])[0]}
    arrays |= {name: values.movedim(-3, -1) for name, values in planes.items()}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/unet.npz", allow_pickle=False, **arrays)
        command: list[Path | str] = [
            python,
            Path(__file__).with_name("xplique_peer.py"),
            f"{folder}/unet.npz",
            *(["--one-thread"] if one_thread else []),
        ]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        pipes["env"] = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
        with subprocess.Popen(command, text=True, **pipes) as peer:
            assert peer.stdin and peer.stdout
            questions, answers = peer.stdin, peer.stdout
            print(f"Xplique is fastest in batches of {int(answers.readline())}")

            def ask(*question: object) -> float:
                print(json.dumps(question), file=questions, flush=True)
                return float(answers.readline())

            yield ask


def other_peers(model: nn.Module, image: Tensor, target: Tensor) -> dict[str, Callable]:
    """Captum and lime on the checkpoint as it loads, called as their tutorials do."""

    def score(images: Tensor) -> Tensor:
        return (model(images).softmax(1) * target).sum((1, 2, 3)) / target.count_nonzero()

    @torch.no_grad()
    def classify(images: np.ndarray) -> np.ndarray:
        return score(torch.from_numpy(images).permute(0, 3, 1, 2).float())[:, None].numpy()

    inputs, pixels = image[None].clone().requires_grad_(), image.permute(1, 2, 0).double().numpy()
    tunnel = attr.NoiseTunnel(attr.Saliency(score))
    return {
        "saliency": lambda: attr.Saliency(score).attribute(inputs),
        "gradient-input": lambda: attr.InputXGradient(score).attribute(inputs),
        "integrated-gradients": lambda: attr.IntegratedGradients(score).attribute(
            inputs, n_steps=32, internal_batch_size=8
        ),
        "smoothgrad": lambda: tunnel.attribute(
            inputs, nt_samples=32, nt_samples_batch_size=8, stdevs=0.2, abs=False
        ),
        "grad-cam": lambda: attr.LayerGradCam(score, model.get_submodule("bottleneck")).attribute(
            inputs, relu_attributions=True
        ),
        "lime": lambda: LimeImageExplainer().explain_instance(
            pixels, classify, top_labels=1, hide_color=0, num_samples=224
        ),
    }


def main(
    xplique_python: Path, repeats: int = 2, only: list[str] | None = None, one_thread: bool = False
) -> None:
    clock = time.process_time if one_thread else time.perf_counter
    if one_thread:
        torch.set_num_threads(1)
    plain = load_checkpoint("unet-max")
    models = {n: for_inference(load_checkpoint(f"unet-{n}").model) for n in ("max", "bpca")}
    image = to_tensor(load_sample("kitten"), plain.card.size)
    targets = {
        name: [class_zone(model(image[None])[0], index) for index in range(3)]
        for name, model in models.items()
    }
    peers = other_peers(plain.model, image, targets["max"][0])
    latest: dict[tuple[str, str], Tensor] = {}

    def ours(name: str, precision: str, method: str, zones: int) -> None:
        request = {method: {**CASES[method][0], "precision": precision}}
        *_, last = stream(models[name], image, targets[name][:zones], request)
        latest[name, precision] = last.results[method].maps

    def compare(method: str, zones: int, ask: Callable) -> None:
        own_options, explainer, options = CASES[method]
        both = has_fast_bfloat16(CPU) and not METHODS[method].needs_gradient
        runs = list(product(models, ["float32", "bfloat16"] if both else ["float32"]))
        timers: dict[Any, Timer] = {
            run: partial(timed, clock, partial(ours, *run, method, zones)) for run in runs
        }
        if explainer:
            timers["Xplique"] = partial(ask, explainer, options, zones)
        if method in peers:
            timers["lime" if method == "lime" else "Captum"] = partial(timed, clock, peers[method])
        # One pass needs more repeats; all is warm when three zones come up.
        rounds = max(1, repeats - (zones > 1)) if own_options else 5 * repeats
        times = [[timer() for timer in timers.values()] for _ in range(rounds)]
        best = dict(zip(timers, np.min(times, axis=0), strict=True))
        others = {name: seconds for name, seconds in best.items() if name not in runs}
        peer = min(others.values()) * (SOBOL_PASSES if method == "sobol" else 1)
        print(f"{method}, {zones} zone(s):", *(f"{n} {s:.3f} s" for n, s in others.items()))
        for name, precision in runs:
            seconds = best[name, precision]
            line = f"  unet-{name}, {precision}: {seconds:.3f} s, {peer / seconds:.1f}×"
            if precision != "float32":
                alike = correlations(latest[name, precision], latest[name, "float32"])
                line += f", r {alike.min():.4f} with float32"
            print(line, flush=True)

    with xplique(
        xplique_python, models["max"], image, torch.stack(targets["max"]), one_thread
    ) as ask:
        for method in only or CASES:
            for zones in (1,) if method in peers else (1, 3):
                compare(method, zones, ask)


if __name__ == "__main__":
    typer.run(main)
