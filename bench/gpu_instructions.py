"""Count the instructions for each weight in the loops of the quantised GEMVs, in the machine code for an H100.

It needs no GPU, only ptxas and nvdisasm on PATH (conda-forge has them as cuda-nvcc-tools and cuda-nvdisasm).
"""

import re
import subprocess
import tempfile
from pathlib import Path

PTX = Path(__file__).parent.parent / "device/internal/cuda/kernels/ptx/gemv_rounded.ptx"
LOOP = re.compile(r"^(\.L_x_\d+):(?=(.*?BRA `\(\1\)))", re.MULTILINE | re.DOTALL)


def main() -> None:
    with tempfile.NamedTemporaryFile() as cubin:
        subprocess.run(["ptxas", "-arch=sm_90", "-o", cubin.name, PTX], check=True)
        listing = subprocess.check_output(["nvdisasm", "--print-code", cubin.name], text=True)
    for function in listing.split("\n.text."):
        name = function.partition(":")[0]
        for _, loop in LOOP.findall(function):
            weights = 4 * loop.count("IDP.4A")
            if weights and name.startswith("rounded1_"):
                print(f"{name.removeprefix('rounded1_'):8}{loop.count(';') / weights:.1f}")


if __name__ == "__main__":
    main()
