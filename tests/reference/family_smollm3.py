"""SmolLM3, whose fourth layer has no positions."""

from typing import Any

import torch
from families import LLAMA, ORIGINAL, Case, Checkpoint, old_style


def soften_scores(model: Any) -> None:
    """Four narrow layers of sharp attention would magnify the rounding of an f16 cache."""
    for layer in model.model.layers:
        layer.self_attn.k_proj.weight *= 0.5


CHECKPOINTS = {
    "tiny-smollm3": Checkpoint(
        "smollm3",
        torch.bfloat16,
        LLAMA | {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 4, "rope_theta": 5e6},
        window=0,
        adjust=soften_scores,
    )
}

CASES = {
    "smollm3-defaults": Case("tiny-smollm3", removed=["rope_parameters", "no_rope_layers", "no_rope_layer_interval"]),
    "smollm3-yarn": old_style(
        "tiny-smollm3", rope_theta=5e6, rope_scaling={"type": "yarn", "factor": 2.0, ORIGINAL: 4096}
    ),
    "smollm3-window": old_style("tiny-smollm3", use_sliding_window=True, sliding_window=8),
    "smollm3-layers": Case("tiny-smollm3", {"no_rope_layers": [0, 1, 1, 1]}, unwritable="no_rope_layers"),
    "smollm3-interval": Case(
        "tiny-smollm3", {"no_rope_layer_interval": 2}, ["no_rope_layers"], unwritable="no_rope_layer_interval"
    ),
}

CONVERTED = ["tiny-smollm3"]
