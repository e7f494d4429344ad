"""What keeping freed memory in the process saves a training step, in CPU time.

python -m benchmarks.freed_memory
"""

import statistics
import time

import torch

from bpca.memory import reuse_freed_memory
from bpca.models.unet import UNet

STEPS = 7


def step_seconds() -> float:
    model = UNet("bpca").to(memory_format=torch.channels_last)
    images = torch.rand(16, 3, 128, 128).contiguous(memory_format=torch.channels_last)
    seconds = []
    for _ in range(STEPS):
        start = time.process_time()
        model(images).square().mean().backward()
        seconds.append(time.process_time() - start)
    return statistics.median(seconds)


if __name__ == "__main__":
    usual = step_seconds()
    reuse_freed_memory(1024)
    kept = step_seconds()
    print(f"A U-Net's step: {usual:.3f} s as usual, {kept:.3f} s with it ({kept / usual:.2f}×)")
