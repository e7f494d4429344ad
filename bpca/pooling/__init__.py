"""Pooling layers, their registry, and swapping them into models."""

from bpca.pooling.bpca import BPCAPool2d
from bpca.pooling.calibration import Calibrated
from bpca.pooling.custom import register_pooling
from bpca.pooling.registry import POOLINGS, Pooling, create_pool, find_pooling
from bpca.pooling.state import BPCAState, Decomposition, decompose
from bpca.pooling.swap import SwapReport, swap_pooling
from bpca.pooling.unpool import BPCAUnpool2d, LearnedBPCAUnpool2d
from bpca.pooling.whole import GlobalBPCAPool2d

__all__ = [
    "POOLINGS",
    "BPCAPool2d",
    "BPCAState",
    "BPCAUnpool2d",
    "Calibrated",
    "Decomposition",
    "GlobalBPCAPool2d",
    "LearnedBPCAUnpool2d",
    "Pooling",
    "SwapReport",
    "create_pool",
    "decompose",
    "find_pooling",
    "register_pooling",
    "swap_pooling",
]
