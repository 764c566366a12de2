"""Records what PyTorch gives for the cases of the operation suite, internal/testing/optest.

The cases, with their PyTorch expressions and inputs, come from the Go package. Name subjects to record only those:

    python tests/reference/ops.py [SUBJECT...]
"""

import base64
import gzip
import json
import math
import string
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

DTYPES = {
    "bool": torch.bool,
    **{f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    "bf16": torch.bfloat16,
}


def flat(reduce: Callable[..., Tensor], x: Tensor, dims: list[int] | None, keepdim: bool) -> Tensor:
    """Applies a reduction that takes one dimension to several, flattened in row-major order."""
    shape = x.sum(dims, keepdim).shape
    if dims is None or x.dim() == 0:
        return reduce(x.flatten(), 0).reshape(shape)
    folded = sorted(dim % x.dim() for dim in dims)
    moved = x.movedim(folded, list(range(len(folded))))
    return reduce(moved.flatten(0, len(folded) - 1), 0).reshape(shape)


SCOPE = {"torch": torch, "F": torch.nn.functional, "np": np, "inf": math.inf, "nan": math.nan}
SCOPE |= {"dtypes": DTYPES, "flat": flat}


def decode(array: dict[str, Any]) -> Tensor:
    data, dtype = bytearray(base64.b64decode(array["data"])), DTYPES[array["dtype"]]
    elements = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return elements.reshape(array["shape"]).clone()


def encode(value: Any) -> dict[str, Any]:
    x = value if isinstance(value, Tensor) else torch.from_numpy(np.array(value))
    data = torch.empty(x.numel(), dtype=x.dtype).copy_(x.flatten()).view(torch.uint8).numpy().tobytes()
    name = next(name for name, dtype in DTYPES.items() if dtype == x.dtype)
    return {"dtype": name, "shape": list(x.shape), "data": base64.b64encode(data).decode()}


def evaluate(case: dict[str, Any]) -> dict[str, Any]:
    scope = SCOPE | dict(zip(string.ascii_lowercase, map(decode, case["inputs"]), strict=False))
    *statements, expression = textwrap.dedent(case["torch"]).strip().splitlines()
    try:
        exec("\n".join(statements), scope)
        result = eval(expression, scope)
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        return {"error": str(error).splitlines()[0]}
    return {"outputs": [encode(x) for x in (result if isinstance(result, tuple | list) else [result])]}


def main() -> None:
    torch.set_grad_enabled(False)
    subjects = json.loads(subprocess.check_output(["go", "run", "./internal/testing/optest/export"]))
    for subject in sys.argv[1:] or subjects:
        outcomes = {case["name"]: evaluate(case) for case in subjects[subject]}
        text = json.dumps(outcomes, sort_keys=True)
        Path(f"internal/testing/optest/testdata/{subject}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        errors = sum("error" in outcome for outcome in outcomes.values())
        print(f"{subject}: {len(outcomes)} cases, of which PyTorch refuses {errors}")


if __name__ == "__main__":
    main()
