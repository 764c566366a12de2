"""gpt-oss, with its experts in floats. packed.py has it in MXFP4, as it is published."""

from typing import Any

import torch
from families import LLAMA, ORIGINAL, Case, Checkpoint, old_style, settle_routers

YARN = {"rope_type": "yarn", "factor": 32.0, "beta_fast": 32.0, "beta_slow": 1.0, "truncate": False, ORIGINAL: 256}


def reach_the_clamps(model: Any) -> None:
    for layer in model.model.layers:
        layer.mlp.experts.gate_up_proj.normal_(0, 0.5)
        layer.mlp.experts.down_proj.normal_(0, 0.02)
    settle_routers(model, "tiny-gpt-oss", [layer.mlp.router.weight for layer in model.model.layers], 4)


CHECKPOINTS = {
    "tiny-gpt-oss": Checkpoint(
        "gpt_oss",
        torch.bfloat16,
        LLAMA
        | {"intermediate_size": 32, "head_dim": 24, "num_local_experts": 6, "num_experts_per_tok": 4}
        | {"sliding_window": 16, "rope_parameters": YARN | {"rope_theta": 150000.0}},
        window=16,
        adjust=reach_the_clamps,
    )
}

CASES = {
    "gpt-oss-old": old_style("tiny-gpt-oss", rope_theta=5000, rope_scaling=YARN),
    "gpt-oss-defaults": old_style("tiny-gpt-oss"),
    "gpt-oss-clamps": Case("tiny-gpt-oss", {"swiglu_limit": 3.0, "swiglu_alpha": 1.0}, unwritable="swiglu_limit"),
}

CONVERTED = ["tiny-gpt-oss"]
