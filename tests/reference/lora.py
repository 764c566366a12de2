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
    "dora-embedding": ("tiny-llama", {"target_modules": ["embed_tokens"], "use_dora": True}),
    "tokens": ("tiny-llama", {"target_modules": ["q_proj"], "trainable_token_indices": list(range(1, 250, 3))}),
    "kept-tied": ("tiny-llama", {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
    "whole-tied": (
        "tiny-llama",
        {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
    ),
    "velora": ("tiny-llama", {"target_modules": ["q_proj"], "velora_config": {"num_groups": 2}}),
    "monteclora": ("tiny-llama", {"target_modules": ["q_proj"], "monteclora_config": {"num_samples": 2}}),
    "fewer-modules": ("tiny-llama", {"target_modules": ["q_proj", "k_proj", "v_proj"], "use_dora": True}),
    "fewer-layers": ("tiny-llama", {"target_modules": ["q_proj", "v_proj"]}),
}
# Changes to adapter_config.json after saving.
EDITS: dict[str, dict[str, Any]] = {
    "fewer-modules": {"target_modules": r"(?!.*k_proj).*\.[qkv]_proj", "exclude_modules": ["0.self_attn.v_proj"]},
    "fewer-layers": {"layers_to_transform": [1], "layers_pattern": "layers"},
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
    model.save_pretrained(OUT / name, save_embedding_layers=False)
    (OUT / name / "README.md").unlink()
    if name in EDITS:
        config = OUT / name / "adapter_config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | EDITS[name], indent=2))
    model = transformers.AutoModelForCausalLM.from_pretrained(f"weights/{base}", dtype=torch.float32)
    with torch.no_grad():
        logits = peft.PeftModel.from_pretrained(model, OUT / name).eval()(ids[None]).logits[0, -1]
    save_file({"ids": ids, "last": logits.contiguous()}, OUT / name / "expected.safetensors")


def main() -> None:
    for name, (base, settings) in CASES.items():
        record(name, base, settings)
    (OUT / "bases.json").write_text(json.dumps({name: base for name, (base, _) in CASES.items()}, indent=1) + "\n")


if __name__ == "__main__":
    main()
