"""Qwen3.5: a dense model as published, with a vision tower and a block for drafts, and a mixture's text half."""

import copy
from typing import Any

import torch
from families import ORIGINAL, Case, Checkpoint

ROPE = {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25}
MROPE = ROPE | {"mrope_section": [3, 3, 2], "mrope_interleaved": True}
TEXT = {
    "hidden_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 64,
    "max_position_embeddings": 8192,
    "linear_num_key_heads": 2,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "rope_parameters": MROPE,
    "attn_output_gate": True,
    "mlp_only_layers": [],
    "mamba_ssm_dtype": "float32",
}
DENSE = TEXT | {"intermediate_size": 64, "linear_num_value_heads": 6, "mtp_num_hidden_layers": 1}
VISION = {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 1, "out_hidden_size": 32}
VISION |= {"patch_size": 2, "num_position_embeddings": 4}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
EXPERTS |= {"shared_expert_intermediate_size": 64, "linear_num_value_heads": 4}


def vary_decay(model: Any) -> None:
    """Give the heads memories from a token or two to hundreds, and the gated norm, which is not centred, its gain."""
    for name, weight in model.named_parameters():
        if name.endswith("A_log"):
            weight += torch.linspace(-5, 0, len(weight))
        elif name.endswith("linear_attn.norm.weight"):
            weight += 1


def add_draft_block(model: Any) -> None:
    """Add the weights that published checkpoints have for guessing a further token, and transformers passes over."""
    vary_decay(model)
    text, nn = model.model.language_model, torch.nn
    norms = {name: copy.deepcopy(text.norm) for name in ["norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden"]}
    block = {"fc": nn.Linear(64, 32, bias=False), "layers": nn.ModuleList([copy.deepcopy(text.layers[-1])])}
    model.mtp = nn.ModuleDict(norms | block)


CHECKPOINTS = {
    "tiny-qwen35": Checkpoint(
        "qwen3_5",
        torch.bfloat16,
        {"text_config": DENSE | {"tie_word_embeddings": True}, "vision_config": VISION, "tie_word_embeddings": True},
        window=0,
        norm_mean=0,
        adjust=add_draft_block,
        auto="AutoModelForImageTextToText",
    ),
    "tiny-qwen35-moe": Checkpoint(
        "qwen3_5_moe_text",
        torch.bfloat16,
        TEXT | EXPERTS | {"num_hidden_layers": 2, "full_attention_interval": 2},
        window=0,
        norm_mean=0,
        adjust=vary_decay,
    ),
}

CASES = {
    "qwen35-defaults": Case(
        "tiny-qwen35-moe", {"full_attention_interval": 2}, ["rope_parameters", "partial_rotary_factor", "layer_types"]
    ),
    "qwen35-yarn": Case(
        "tiny-qwen35-moe", {"rope_parameters": MROPE | {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 2048}}
    ),
    "qwen35-whole-heads": Case("tiny-qwen35-moe", {"rope_parameters": ROPE | {"partial_rotary_factor": 1.0}}),
    "qwen35-gelu-epsilon": Case(
        "tiny-qwen35-moe", {"hidden_act": "gelu", "rms_norm_eps": 0.1}, unwritable="activation"
    ),
}
CONVERTED = ["tiny-qwen35", "tiny-qwen35-moe"]


class Converter:
    def __init__(self, folder: Any, *args: Any, **kwargs: Any) -> None:
        type(self).no_mtp = "moe" in folder.name  # type: ignore[attr-defined]
        super().__init__(folder, *args, **kwargs)  # type: ignore[call-arg]
