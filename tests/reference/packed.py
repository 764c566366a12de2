"""Write seeded checkpoints in FP8 and MXFP4, and record the logits that transformers gives once it has unpacked them.

LLAMA_CPP names a checkout of llama.cpp, whose converter also turns the MXFP4 one into GGUF.
"""

import json
import math
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers
from families import WEIGHTS
from gguf_converted import converter_for, gguf
from safetensors.torch import load_file, save_file

OUT = Path("tests/testdata/packed")
Tensors = dict[str, torch.Tensor]


def write(name: str, source: str, tensors: Tensors, changes: dict[str, Any]) -> None:
    shutil.rmtree(WEIGHTS / name, ignore_errors=True)
    shutil.copytree(WEIGHTS / source, WEIGHTS / name)
    save_file(tensors, WEIGHTS / name / "model.safetensors", {"format": "pt"})
    config = WEIGHTS / name / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes, indent=2) + "\n")


def record(case: str, name: str, dtype: torch.dtype, quantization: Any) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        WEIGHTS / name, dtype=dtype, quantization_config=quantization, attn_implementation="eager"
    )
    rotary = type(model.model.rotary_emb)(model.config)  # in case its frequencies were rounded with the weights
    model.float().model.rotary_emb = rotary
    ids = torch.randint(model.config.vocab_size, (48,), generator=torch.Generator().manual_seed(0))
    logits = model(ids[None], use_cache=False).logits[0]
    kept = {"ids": ids.int(), "logits": logits[:, ::40].clone(), "last": logits[-1].clone()}
    save_file({key: value.contiguous() for key, value in kept.items()}, OUT / f"{case}.safetensors")


def write_fp8() -> None:
    """Give blocks of 16 by 32 scales that differ widely."""
    tensors = load_file(WEIGHTS / "tiny-qwen3" / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        rows, cols = tensors[name].shape
        scales = torch.empty(rows // 16, cols // 32).uniform_(math.log(0.003), math.log(0.1)).exp()
        spread = scales.repeat_interleave(16, 0).repeat_interleave(32, 1)
        tensors[name] = (tensors[name] / spread).clamp(-448, 448).to(torch.float8_e4m3fn)
        tensors[name + "_scale_inv"] = scales
    config = {"quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic", "weight_block_size": [16, 32]}
    write("tiny-qwen3-fp8", "tiny-qwen3", tensors, {"quantization_config": config})
    for dtype in ["bfloat16", "float32"]:
        record(
            f"fp8-{dtype}", "tiny-qwen3-fp8", getattr(torch, dtype), transformers.FineGrainedFP8Config(dequantize=True)
        )


def write_mxfp4() -> None:
    tensors = load_file(WEIGHTS / "tiny-gpt-oss" / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj")]:
        experts, inputs, outputs = tensors.pop(name).shape
        least = 120 if name.endswith("down_proj") else 123
        grid = (experts, outputs, inputs // 32)
        tensors[name + "_blocks"] = torch.randint(256, (*grid, 16), dtype=torch.uint8)
        tensors[name + "_scales"] = torch.randint(least, least + 3, grid, dtype=torch.uint8)
    spared = ["model.layers.*.self_attn", "model.layers.*.mlp.router", "model.embed_tokens", "lm_head"]
    name, changes = (
        "tiny-gpt-oss-mxfp4",
        {"quantization_config": {"quant_method": "mxfp4", "modules_to_not_convert": spared}},
    )
    write(name, "tiny-gpt-oss", tensors, changes)
    record("mxfp4", name, torch.bfloat16, transformers.Mxfp4Config(dequantize=True))
    converter = converter_for(json.loads((WEIGHTS / name / "config.json").read_text()))
    converter(WEIGHTS / name, gguf.LlamaFileType.MOSTLY_BF16, OUT / "mxfp4.gguf", eager=True, model_name=name).write()


def write_every_float8() -> None:
    every = torch.arange(256, dtype=torch.uint8)
    tensors = {}
    for dtype in [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu]:
        tensors[str(dtype)] = every.clone().view(dtype)
        tensors[f"{dtype}.want"] = every.view(dtype).float()
    save_file(tensors, OUT / "float8.safetensors")


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    OUT.mkdir(exist_ok=True)
    write_every_float8()
    write_fp8()
    write_mxfp4()


if __name__ == "__main__":
    main()
