"""Gemma 2, with caps low enough to bend its scores and logits."""

import torch
from families import LLAMA, Case, Checkpoint, old_style

CAPS = {"attn_logit_softcapping": 4.0, "final_logit_softcapping": 6.0}

CHECKPOINTS = {
    "tiny-gemma2": Checkpoint(
        "gemma2",
        torch.bfloat16,
        LLAMA
        | {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 3, "head_dim": 16}
        | {"query_pre_attn_scalar": 16, "sliding_window": 16}
        | CAPS,
        window=16,
        norm_mean=0,
    )
}

CASES = {
    "gemma2-old": old_style("tiny-gemma2", rope_theta=500, hidden_act="gelu_pytorch_tanh"),
    "gemma2-defaults": Case("tiny-gemma2", removed=[*CAPS, "hidden_activation", "tie_word_embeddings"]),
    "gemma2-scalar": Case("tiny-gemma2", {"query_pre_attn_scalar": 8}, unwritable="query_pre_attn_scalar"),
    "gemma2-no-caps": Case("tiny-gemma2", dict.fromkeys(CAPS), unwritable="attn_logit_softcapping"),
}

CONVERTED = ["tiny-gemma2"]
