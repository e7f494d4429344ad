"""What the layer asks of a GPU in eager mode."""

import json
import subprocess
import sys
from pathlib import Path


def test_few_launches_no_waits_and_no_copied_blocks():
    script = Path(__file__).with_name("count_layer.py")
    cases = json.loads(subprocess.check_output([sys.executable, script]))
    assert len(cases) == 6
    for case in cases:
        size, _, padding = case["window"]
        assert case["error"] < 1e-5 and case["waits"] == 0
        assert 50 < case["launches"] <= {2: 125, 3: 140}[size]
        assert 4 <= case["large"] <= {2: 16, 3: 28}[size]
        # Padding is added to the maps and cut from their gradient, which copies no block.
        assert case["copies"] <= 2 * padding
