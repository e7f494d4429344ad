"""Exported layers give the same results in ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from bpca import BPCAPool2d, create_pool


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_network_exports_with_a_free_batch_size(random_maps, tmp_path):
    layers = [create_pool("strided-conv", channels=3), BPCAPool2d(), create_pool("aps")]
    model = nn.Sequential(*layers, BPCAPool2d(3, 2, 1)).eval()
    example, path = torch.rand(2, 3, 64, 64), tmp_path / "model.onnx"
    torch.onnx.export(model, (example,), path, input_names=["maps"], dynamic_shapes=[{0: "batch"}])
    maps = random_maps(3, 3, 64, 64, dtype=torch.float32)
    [pooled] = onnxruntime.InferenceSession(path).run(None, {"maps": maps.numpy()})
    np.testing.assert_allclose(pooled, model(maps).detach(), atol=1e-4)
