"""Write a tiny seeded checkpoint of each decoder architecture to weights/, and record transformers' float32 logits.

A case is a checkpoint and some changes to its config.json. Its file holds `ids`, every 40th logit of the last rows
(`logits`), and the whole of the last row (`last`).
"""

import json
import shutil
import tempfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from safetensors.torch import save_file

WEIGHTS = Path("weights")
OUT = Path("tests/testdata/decoders")
VOCAB = 320
TEXT = (
    "Why is the sky blue? The sky is blue because the air scatters the light of the sun. "
    "Hello there, user and assistant."
)
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA = SIZES | {"num_key_value_heads": 2, "max_position_embeddings": 8192}
ORIGINAL = "original_max_position_embeddings"
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, ORIGINAL: 128}
YARN = {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 2048}
LINEAR = {"rope_type": "linear", "factor": 8.0}
LONGROPE = {"rope_type": "longrope", "short_factor": [1, 1.1, 1.3, 1.5, 2, 2.5], "long_factor": [1, 2, 4, 8, 16, 32]}
DIVISORS = [1, 1, 1.5, 3, 8, 8, 8, 8]


@dataclass
class Checkpoint:
    model_type: str
    dtype: torch.dtype
    config: dict[str, Any]
    shard: str = "1GB"


CHECKPOINTS = {
    "tiny-llama": Checkpoint("llama", torch.bfloat16, LLAMA | {"tie_word_embeddings": True, "rope_theta": 1e5}),
    # Every width is a multiple of 256, which the K-quants need.
    "tiny-llama-wide": Checkpoint(
        "llama",
        torch.bfloat16,
        LLAMA
        | {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1, "num_key_value_heads": 1}
        | {"tie_word_embeddings": True, "rope_parameters": LLAMA3 | {"rope_theta": 5e5}},
    ),
    "tiny-mistral": Checkpoint("mistral", torch.float16, LLAMA | {"head_dim": 24, "sliding_window": 70}, "130KB"),
    "tiny-qwen2": Checkpoint(
        "qwen2",
        torch.float32,
        LLAMA
        | {"hidden_size": 32, "intermediate_size": 64, "rope_parameters": YARN | {"rope_theta": 1e6}}
        | {"use_sliding_window": True, "sliding_window": 64, "max_window_layers": 1},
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
    ),
    "tiny-phi3": Checkpoint(
        "phi3",
        torch.bfloat16,
        LLAMA | {ORIGINAL: 1024, "sliding_window": 100, "partial_rotary_factor": 0.75, "rope_scaling": LONGROPE},
    ),
    "tiny-gpt2": Checkpoint("gpt2", torch.float32, {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512}),
}


@dataclass
class Case:
    checkpoint: str
    changes: dict[str, Any] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    tokens: int = 48
    rows: int = 48


def old_style(checkpoint: str, **changes: Any) -> Case:
    """Return a case whose config is laid out as transformers 4 wrote it."""
    return Case(checkpoint, changes, ["rope_parameters", "layer_types", "_sliding_window_pattern"])


CASES = {name: Case(name, tokens=210, rows=210) for name in CHECKPOINTS} | {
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
    "gelu-epsilon": Case("tiny-llama", {"hidden_act": "gelu", "rms_norm_eps": 0.1}),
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
    "gpt2-by-depth": Case("tiny-gpt2", {"scale_attn_by_inverse_layer_idx": True, "activation_function": "relu"}),
    "gpt2-unscaled": Case("tiny-gpt2", {"scale_attn_weights": False}),
}


def make_tokenizer() -> transformers.PreTrainedTokenizerFast:
    """Return a byte-level BPE with fewer tokens than the models have logits, as real ones often do."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    core.pre_tokenizer, core.decoder = byte_level(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=VOCAB - 8, special_tokens=specials, initial_alphabet=byte_level.alphabet(), show_progress=False
    )
    core.train_from_iterator([TEXT], trainer)
    template = Path("tests/testdata/hermes.jinja").read_text()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>", chat_template=template)


def write_checkpoint(name: str, spec: Checkpoint) -> None:
    """Give every weight a size at which it matters: transformers' own start has unit norms and no biases."""
    torch.manual_seed(zlib.crc32(name.encode()))
    special = {"vocab_size": VOCAB, "bos_token_id": 0, "eos_token_id": 2, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(spec.model_type, **json.loads(json.dumps(spec.config)), **special)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for key, weight in model.named_parameters():
        if key.endswith("bias"):
            weight.normal_(0, 0.3)
        elif weight.dim() == 1:
            weight.normal_(0 if spec.model_type == "gemma3_text" else 1, 0.3)
        else:
            inputs = weight.shape[0 if ".c_" in key else 1]  # GPT-2 stores [in, out]
            weight.normal_(0, 1.5 / inputs**0.5)
    shutil.rmtree(WEIGHTS / name, ignore_errors=True)
    model.to(spec.dtype).save_pretrained(WEIGHTS / name, max_shard_size=spec.shard)
    make_tokenizer().save_pretrained(WEIGHTS / name)


def logits_of(folder: Path, ids: torch.Tensor) -> torch.Tensor:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    return model(ids[None], use_cache=False).logits[0]


def record(name: str, case: Case) -> None:
    ids = torch.randint(VOCAB, (case.tokens,), generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(WEIGHTS / case.checkpoint, Path(scratch) / "model"))
        config = json.loads((folder / "config.json").read_text())
        config = {key: value for key, value in config.items() if key not in case.removed} | case.changes
        (folder / "config.json").write_text(json.dumps(config))
        logits = logits_of(folder, ids)
    if case.changes or case.removed:
        moved = (logits - logits_of(WEIGHTS / case.checkpoint, ids)).abs().max()
        assert moved > 0.05, f"{name}: ignoring the changes would go unnoticed"
    kept = {"ids": ids.int(), "logits": logits[-case.rows :, ::40].clone(), "last": logits[-1].clone()}
    save_file({key: value.contiguous() for key, value in kept.items()}, OUT / f"{name}.safetensors")


@torch.no_grad()
def main() -> None:
    transformers.logging.disable_progress_bar()
    for name, spec in CHECKPOINTS.items():
        write_checkpoint(name, spec)
    for name, case in CASES.items():
        record(name, case)
    lines = [
        json.dumps({"name": name, "checkpoint": case.checkpoint, "changes": case.changes, "removed": case.removed})
        for name, case in CASES.items()
    ]
    (OUT / "cases.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
