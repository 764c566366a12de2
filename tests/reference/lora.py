"""Save seeded LoRA adapters of the tiny checkpoints with PEFT, and record the logits of the unmerged models."""

import json
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from safetensors.torch import save_file

OUT = Path("tests/testdata/lora")
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "all-linear": ("tiny-llama", {"target_modules": "all-linear"}),
    "patterns": (
        "tiny-qwen3",
        {
            "target_modules": ["q_proj", "v_proj"],
            "use_rslora": True,
            "rank_pattern": {"v_proj": 3},
            "alpha_pattern": {"layers.1.self_attn.q_proj": 1, "q_proj": 9},
        },
    ),
    "dora": ("tiny-phi3", {"target_modules": ["qkv_proj"], "use_dora": True}),
    "conv1d": ("tiny-gpt2", {"target_modules": ["c_attn", "c_proj"], "fan_in_fan_out": True, "bias": "lora_only"}),
    "tied-embedding": ("tiny-llama", {"target_modules": ["embed_tokens"]}),
    "tied-head": ("tiny-llama", {"target_modules": ["lm_head"]}),
    "whole": ("tiny-qwen2", {"target_modules": ["k_proj"], "lora_bias": True, "modules_to_save": ["input_layernorm"]}),
}


def record(name: str, base: str, settings: dict[str, Any]) -> None:
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_pretrained(f"weights/{base}", dtype=torch.float32)
    model = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=4, **settings)).eval()
    ids = torch.randint(model.config.vocab_size, (12,))
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter += 0.1 * torch.randn_like(parameter)
        logits = model(ids[None]).logits[0, -1]
    model.save_pretrained(OUT / name, save_embedding_layers=False)
    (OUT / name / "README.md").unlink()
    save_file({"ids": ids, "last": logits.contiguous()}, OUT / name / "expected.safetensors")


def main() -> None:
    for name, (base, settings) in CASES.items():
        record(name, base, settings)
    (OUT / "bases.json").write_text(json.dumps({name: base for name, (base, _) in CASES.items()}, indent=1) + "\n")


if __name__ == "__main__":
    main()
