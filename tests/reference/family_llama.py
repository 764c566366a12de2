"""Llama, Mistral, Qwen2, Qwen3, Gemma 3, Phi-3 and GPT-2, with every kind of RoPE scaling."""

import torch
from families import LLAMA, ORIGINAL, Case, Checkpoint, old_style

LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, ORIGINAL: 128}
YARN = {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 2048}
LINEAR = {"rope_type": "linear", "factor": 8.0}
LONGROPE = {"rope_type": "longrope", "short_factor": [1, 1.1, 1.3, 1.5, 2, 2.5], "long_factor": [1, 2, 4, 8, 16, 32]}
DIVISORS = [1, 1, 1.5, 3, 8, 8, 8, 8]

CHECKPOINTS = {
    "tiny-llama": Checkpoint(
        "llama", torch.bfloat16, LLAMA | {"tie_word_embeddings": True, "rope_theta": 1e5}, window=0
    ),
    # Every width is a multiple of 256, which the K-quants need.
    "tiny-llama-wide": Checkpoint(
        "llama",
        torch.bfloat16,
        LLAMA
        | {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1, "num_key_value_heads": 1}
        | {"tie_word_embeddings": True, "rope_parameters": LLAMA3 | {"rope_theta": 5e5}},
    ),
    "tiny-mistral": Checkpoint(
        "mistral", torch.float16, LLAMA | {"head_dim": 24, "sliding_window": 70}, "130KB", window=70
    ),
    "tiny-qwen2": Checkpoint(
        "qwen2",
        torch.float32,
        LLAMA
        | {"hidden_size": 32, "intermediate_size": 64, "rope_parameters": YARN | {"rope_theta": 1e6}}
        | {"use_sliding_window": True, "sliding_window": 64, "max_window_layers": 1},
        window=64,
    ),
    "tiny-qwen3": Checkpoint(
        "qwen3", torch.bfloat16, LLAMA | {"head_dim": 32, "num_key_value_heads": 1, "tie_word_embeddings": True}
    ),
    "tiny-gemma3": Checkpoint(
        "gemma3_text",
        torch.bfloat16,
        LLAMA
        | {"num_hidden_layers": 3, "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32}
        | {"query_pre_attn_scalar": 20, "sliding_window": 16, "sliding_window_pattern": 2, "rope_scaling": LINEAR},
        window=16,
        norm_mean=0,
    ),
    "tiny-phi3": Checkpoint(
        "phi3",
        torch.bfloat16,
        LLAMA | {ORIGINAL: 1024, "sliding_window": 100, "partial_rotary_factor": 0.75, "rope_scaling": LONGROPE},
    ),
    "tiny-gpt2": Checkpoint(
        "gpt2", torch.float32, {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512}, window=0
    ),
}


CASES = {
    "far-llama": Case("tiny-llama", tokens=4100, rows=16),
    "far-llama3": Case("tiny-llama", {"rope_parameters": LLAMA3 | {"rope_theta": 5e5}}, tokens=2100, rows=16),
    "far-yarn": Case("tiny-qwen2", tokens=2100, rows=16),
    "far-longrope": Case("tiny-phi3", tokens=1100, rows=16),
    "theta-absent": old_style("tiny-llama"),
    "theta-old": old_style("tiny-llama", rope_theta=500, rope_scaling=None, head_dim=None),
    "linear-old": old_style("tiny-llama", rope_theta=1e5, rope_scaling={"type": "linear", "factor": 2}),
    "llama3-old": old_style("tiny-llama", rope_theta=5e5, rope_scaling=LLAMA3),
    "dynamic": old_style("tiny-llama", rope_theta=2000, rope_scaling={"type": "dynamic", "factor": 2.0}),
    "yarn-added": Case("tiny-qwen3", {"rope_scaling": YARN, "rope_theta": 1e4}),
    "yarn-betas": old_style(
        "tiny-qwen3", rope_scaling=YARN | {"beta_fast": 8, "beta_slow": 2, "truncate": False, "attention_factor": 1.3}
    ),
    "yarn-mscale": old_style("tiny-qwen3", rope_scaling=YARN | {"mscale": 1.0, "mscale_all_dim": 0.5}),
    "divisors": old_style(
        "tiny-llama",
        rope_scaling=LONGROPE | {"short_factor": DIVISORS, "long_factor": DIVISORS, "attention_factor": 1.0},
    ),
    "gelu-epsilon": Case("tiny-llama", {"hidden_act": "gelu", "rms_norm_eps": 0.1}, unwritable="activation"),
    "mistral-no-window": Case("tiny-mistral", {"sliding_window": None}, tokens=100),
    "ministral": Case(
        "tiny-mistral",
        {"model_type": "ministral", "sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    "qwen2-window-off": old_style("tiny-qwen2", use_sliding_window=False, sliding_window=8),
    "qwen2-window-on": old_style("tiny-qwen2", sliding_window=8),
    "gemma3-old": old_style("tiny-gemma3", rope_theta=5e4, rope_local_base_freq=300, rope_scaling=LINEAR),
    "gemma3-defaults": Case(
        "tiny-gemma3",
        removed=["rope_parameters", "query_pre_attn_scalar", "hidden_activation", "tie_word_embeddings"],
    ),
    "phi3-plain": old_style("tiny-phi3", partial_rotary_factor=1.0, rope_scaling=None, sliding_window=None),
    "gpt2-by-depth": Case(
        "tiny-gpt2",
        {"scale_attn_by_inverse_layer_idx": True, "activation_function": "relu"},
        unwritable="scale_attn_by_inverse_layer_idx",
    ),
    "gpt2-unscaled": Case("tiny-gpt2", {"scale_attn_weights": False}, unwritable="scale_attn_weights"),
}
