"""Gemma 4 in its three published forms.

tiny-gemma4        as E2B: beside a vision tower, with per-layer embeddings, shared keys and wider MLPs above them
tiny-gemma4-moe    as the text half of 26B-A4B: experts beside each MLP, and one matrix for keys and values
tiny-gemma4-heads  as the dense 12B, with heads of the published sizes
"""

from typing import Any

import torch
from families import Case, Checkpoint, settle_routers

SLIDING, FULL = "sliding_attention", "full_attention"
PROPORTIONAL = {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}
ROPE = {SLIDING: {"rope_type": "default", "rope_theta": 1e4}, FULL: PROPORTIONAL}
TEXT = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "global_head_dim": 32,
    "max_position_embeddings": 8192,
    "sliding_window": 16,
    "final_logit_softcapping": 30.0,
    "rope_parameters": ROPE,
    "vocab_size": 320,
    "vocab_size_per_layer_input": 320,
    "pad_token_id": 0,
}
SMALL = TEXT | {"num_hidden_layers": 7, "layer_types": [SLIDING, FULL, SLIDING, FULL, SLIDING, SLIDING, FULL]}
SMALL |= {"num_kv_shared_layers": 3, "use_double_wide_mlp": True, "hidden_size_per_layer_input": 8}
LARGE = TEXT | {"num_hidden_layers": 2, "layer_types": [SLIDING, FULL], "hidden_size_per_layer_input": 0}
LARGE |= {"attention_k_eq_v": True, "num_key_value_heads": 2, "num_global_key_value_heads": 1}
LARGE |= {"use_bidirectional_attention": "vision"}
EXPERTS = {"enable_moe_block": True, "num_experts": 6, "top_k_experts": 3, "moe_intermediate_size": 32}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "head_dim": 8}
VISION |= {"num_key_value_heads": 1, "patch_size": 2, "position_embedding_size": 4}


def set_gains(model: Any) -> None:
    """Scores are not scaled, so the keys' norm keeps them in range, as in the published weights."""
    for name, weight in model.state_dict().items():
        if name.endswith("k_norm.weight"):
            weight *= 0.5 * len(weight) ** -0.5
        elif name.endswith("layer_scalar"):
            weight.uniform_(0.5, 1.2)


def set_routers(model: Any) -> None:
    set_gains(model)
    for layer in model.model.layers:
        layer.router.scale *= 32**0.5
    routers = [layer.router.proj.weight for layer in model.model.layers]
    settle_routers(model, "tiny-gemma4-moe", routers, 3, shares=True)


CHECKPOINTS = {
    "tiny-gemma4": Checkpoint(
        "gemma4",
        torch.bfloat16,
        {"text_config": SMALL, "vision_config": VISION},
        window=16,
        adjust=set_gains,
        auto="AutoModelForImageTextToText",
    ),
    "tiny-gemma4-moe": Checkpoint("gemma4_text", torch.bfloat16, LARGE | EXPERTS, window=16, adjust=set_routers),
    "tiny-gemma4-heads": Checkpoint(
        "gemma4_unified_text",
        torch.bfloat16,
        LARGE | {"hidden_size": 16, "head_dim": 256, "global_head_dim": 512, "sliding_window": 70},
        window=70,
        adjust=set_gains,
    ),
}

CASES = {
    # The published configs have global_head_dim, where transformers now saves per_layer_config.
    "gemma4-published": Case("tiny-gemma4", {"text_config": SMALL | {"sliding_window": 9}}),
    "gemma4-published-moe": Case(
        "tiny-gemma4-moe",
        {"global_head_dim": 32, "num_global_key_value_heads": 1, "sliding_window": 9},
        ["per_layer_config"],
    ),
    "gemma4-defaults": Case("tiny-gemma4-moe", removed=["rope_parameters", "layer_types", "sliding_window"]),
    "gemma4-no-experts": Case("tiny-gemma4-moe", {"enable_moe_block": False}),
    "gemma4-no-inputs": Case("tiny-gemma4", {"text_config": SMALL | {"hidden_size_per_layer_input": 0}}),
    "gemma4-rope": Case(
        "tiny-gemma4-moe",
        {"rope_parameters": ROPE | {FULL: PROPORTIONAL | {"partial_rotary_factor": 0.5, "factor": 2.0}}},
    ),
}

CONVERTED = ["tiny-gemma4", "tiny-gemma4-moe"]


class Converter:
    def modify_tensors(self, data: torch.Tensor, name: str, layer: int | None) -> Any:
        """Keep the rows of the embedding that have no token, whose logits are recorded too."""
        if name.endswith("embed_tokens.weight"):
            return [("token_embd.weight", data)]
        return super().modify_tensors(data, name, layer)  # type: ignore[misc]
