"""`bpca check-gpu layers training`, for a clone with only torch, NumPy and safetensors.

    python -m benchmarks.gpu [DEVICE]

The exit status is 1 if the GPU fails a check.
"""

import sys
from itertools import chain

from bpca.bench.agreement import gpu_to_check, verdict
from bpca.bench.costs import Setting
from bpca.bench.gpu_layers import FAMILY, check_layers, check_training
from bpca.devices import describe
from bpca.errors import BpcaError


def main(device: str = "auto") -> int:
    setting, lines = Setting(gpu_to_check(device)), []
    print(f"The {describe(setting.device)} against the CPU.")
    for line in chain(check_layers(FAMILY, setting), check_training(setting)):
        print(line, flush=True)
        lines.append(line)
    passed, sentence = verdict(lines)
    print(sentence)
    return int(not passed)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except BpcaError as error:
        sys.exit(str(error))
