"""LFM2, whose config has two generations of keys."""

import torch
from families import LLAMA, Case, Checkpoint

LFM2 = LLAMA | {"hidden_size": 32, "intermediate_size": 80, "block_multiple_of": 32, "num_hidden_layers": 4}
BIASED = {"conv_bias": True, "conv_L_cache": 5, "head_dim": 12, "tie_word_embeddings": False}

CHECKPOINTS = {
    "tiny-lfm2": Checkpoint("lfm2", torch.bfloat16, LFM2 | {"full_attn_idxs": [2]}, window=0),
    "tiny-lfm2-unusual": Checkpoint(
        "lfm2",
        torch.bfloat16,
        LFM2 | BIASED | {"num_hidden_layers": 2, "full_attn_idxs": [0], "block_ffn_dim_multiplier": 0.5},
    ),
}

FIRST_RELEASE = {"block_ff_dim": 80, "intermediate_size": 7, "tie_embedding": True, "tie_word_embeddings": False}
CASES = {
    "tiny-lfm2-unusual": Case("tiny-lfm2-unusual", unwritable="conv_bias"),
    "lfm2-no-bias": Case("tiny-lfm2-unusual", {"conv_bias": False}, unwritable="head_dim"),
    "lfm2-old": Case("tiny-lfm2", FIRST_RELEASE | {"rope_theta": 100.0}, ["rope_parameters", "layer_types"]),
    "lfm2-stated-width": Case(
        "tiny-lfm2", {"block_auto_adjust_ff_dim": False, "intermediate_size": 64, "norm_eps": 0.1}, ["rope_parameters"]
    ),
}
CONVERTED = ["tiny-lfm2"]
