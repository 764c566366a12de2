"""Count the instructions for each weight in the loops of the quantised GEMVs, in the machine code for an H100.

It needs no GPU, only ptxas and nvdisasm on PATH (conda-forge has them as cuda-nvcc-tools and cuda-nvdisasm). It fails
if a kernel is over the limit, or if its loop cannot be found.
"""

import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PTX = Path(__file__).parent.parent / "device/internal/cuda/kernels/ptx/gemv_rounded.ptx"
LIMIT = 3  # about what an H100 can issue while it reads a weight of four or five bits
LOOP = re.compile(r"^(\.L_x_\d+):(?=(.*?BRA `\(\1\)))", re.MULTILINE | re.DOTALL)


def instructions_per_weight(function: str) -> float:
    """Return the count for the loop that multiplies, whose every dp4a takes four weights."""
    loops = [loop for _, loop in LOOP.findall(function) if "IDP.4A" in loop]
    return max((loop.count(";") / (4 * loop.count("IDP.4A")) for loop in loops), default=math.inf)


def main() -> None:
    with tempfile.NamedTemporaryFile() as cubin:
        subprocess.run(["ptxas", "-arch=sm_90", "--warn-on-spills", "-Werror", "-o", cubin.name, PTX], check=True)
        listing = subprocess.check_output(["nvdisasm", "--print-code", cubin.name], text=True)
    functions = {function.partition(":")[0]: function for function in listing.split("\n.text.")}
    counts = {
        name: instructions_per_weight(functions[f"rounded1_{name}"])
        for name in re.findall(r"\.entry rounded1_(\w+)", PTX.read_text())
    }
    for name, count in counts.items():
        print(f"{name:8}{count:.2f}")
    if max(counts.values()) > LIMIT:
        sys.exit(f"a kernel takes more than {LIMIT} instructions for each weight")


if __name__ == "__main__":
    main()
