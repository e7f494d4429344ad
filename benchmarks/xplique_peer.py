"""Xplique's side of `explanations.py`, which starts it in Xplique's own environment.

It rebuilds the max-pooling U-Net in Keras from the same weights, batch norm folded in. Then each
line of input names an explainer, and each line of output is the seconds that it took.
"""

import json
import sys
import time
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import xplique
from keras import layers

DEPTH = 4
BATCHES = (8, 16, 32, 64)


def unet(stored: Any) -> Any:
    def layer(name: str, maps: Any, kind: Any = layers.Conv2D, **options: Any) -> Any:
        kernel, bias = stored[f"{name}.weight"].transpose(2, 3, 1, 0), stored[f"{name}.bias"]
        made = kind(len(bias), kernel.shape[:2], padding="same", **options)
        maps = made(maps)
        made.set_weights([kernel, bias])
        return maps

    def block(name: str, maps: Any) -> Any:
        return layer(f"{name}.3", layer(f"{name}.0", maps, activation="relu"), activation="relu")

    inputs = keras.Input(stored["image"].shape)
    maps, skips = layers.Rescaling(4, -2)(inputs), []
    for level in range(DEPTH):
        skips.append(block(f"blocks.{level}", maps))
        maps = layers.MaxPool2D()(skips[-1])
    maps = block("bottleneck", maps)
    for level, skip in enumerate(reversed(skips)):
        enlarged = layer(f"ups.{level}", maps, layers.Conv2DTranspose, strides=2)
        maps = block(f"decoder.{level}", layers.Concatenate()([skip, enlarged]))
    return keras.Model(inputs, layer("head", maps, activation="softmax"))


def main() -> None:
    clock = time.perf_counter
    if "--one-thread" in sys.argv:
        clock = time.process_time
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    stored = dict(np.load(sys.argv[1]))
    model, image, targets = unet(stored), stored["image"][None], stored["targets"]
    np.testing.assert_allclose(model(image)[0], stored["probabilities"], atol=1e-3)

    @cache  # A new explainer would trace its functions again.
    def make(name: str, **options: int) -> Any:
        task = xplique.Tasks.SEMANTIC_SEGMENTATION
        return getattr(xplique.attributions, name)(model, operator=task, **options)

    def seconds(name: str, options: dict[str, int], zones: int, batch: int) -> float:
        explainer = make(name, batch_size=batch, **options)
        started = clock()
        np.asarray(explainer(image.repeat(zones, 0), targets[:zones]))
        return clock() - started

    def trial(batch: int) -> float:
        return min(seconds("Rise", {"nb_samples": 64}, 1, batch) for _ in range(2))

    best = min(BATCHES, key=trial)
    print(best, flush=True)
    for line in sys.stdin:
        name, options, zones = json.loads(line)
        print(seconds(name, options, zones, best), flush=True)


if __name__ == "__main__":
    main()
