"""Granite, and the mixtures of experts of Granite, Mixtral and Qwen3."""

import torch
from families import LLAMA, Case, Checkpoint, old_style

SMALL = LLAMA | {"hidden_size": 32, "intermediate_size": 32}
FACTORS = {"embedding_multiplier": 6, "attention_multiplier": 0.125, "residual_multiplier": 0.22, "logits_scaling": 1.5}
GRANITE = FACTORS | {"tie_word_embeddings": True, "rope_theta": 1.5e6}
QWEN3 = {"head_dim": 16, "intermediate_size": 48, "moe_intermediate_size": 32, "norm_topk_prob": True}

CHECKPOINTS = {
    "tiny-granite": Checkpoint("granite", torch.bfloat16, SMALL | GRANITE | {"mlp_bias": True, "attention_bias": True}),
    "tiny-granitemoe": Checkpoint(
        "granitemoe",
        torch.bfloat16,
        SMALL | GRANITE | {"hidden_size": 64, "num_local_experts": 8, "num_experts_per_tok": 3},
        window=0,
    ),
    "tiny-granitemoeshared": Checkpoint(
        "granitemoeshared",
        torch.bfloat16,
        SMALL | GRANITE | {"num_local_experts": 3, "shared_intermediate_size": 64},
    ),
    "tiny-mixtral": Checkpoint("mixtral", torch.bfloat16, SMALL | {"intermediate_size": 64}, "150KB"),
    "tiny-qwen3-moe": Checkpoint(
        "qwen3_moe", torch.bfloat16, SMALL | QWEN3 | {"num_experts": 12, "num_experts_per_tok": 4}, window=0
    ),
    "tiny-qwen3-moe-mixed": Checkpoint(
        "qwen3_moe",
        torch.float16,
        SMALL
        | QWEN3
        | {"num_hidden_layers": 4, "num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 20}
        | {"decoder_sparse_step": 2, "mlp_only_layers": [3], "norm_topk_prob": False},
    ),
}

CASES = {
    "granite-defaults": Case("tiny-granite", removed=[*FACTORS, "mlp_bias"]),
    "granitemoe-top-1": old_style("tiny-granitemoe", num_experts_per_tok=1, rope_theta=1e4),
    "granitemoe-unshared": Case("tiny-granitemoeshared", {"model_type": "granitemoe"}),
    "mixtral-window": Case("tiny-mixtral", {"sliding_window": 9, "num_experts": 8}, ["num_local_experts"]),
    "mixtral-defaults": Case("tiny-mixtral", {"num_experts_per_tok": 8}, ["rope_parameters", "rms_norm_eps"]),
    "qwen3-moe-window": Case(
        "tiny-qwen3-moe",
        {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 2, "num_experts": 12},
        ["num_local_experts"],
    ),
    "qwen3-moe-shares": Case("tiny-qwen3-moe", removed=["norm_topk_prob"], unwritable="norm_topk_prob"),
    "tiny-qwen3-moe-mixed": Case("tiny-qwen3-moe-mixed", unwritable="mlp_only_layers"),
}

CONVERTED = ["tiny-granite", "tiny-granitemoe", "tiny-granitemoeshared", "tiny-mixtral", "tiny-qwen3-moe"]
