"""Convert the tiny checkpoints with llama.cpp's own converter, and record which types its quantiser chooses.

LLAMA_CPP names a checkout of llama.cpp. A case is a checkpoint and some changes to its config.json.
The arguments name families, as in family_NAME.py, or their checkpoints; without any, everything is recorded.
"""

import ctypes
import importlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import llama_cpp
import numpy as np
from families import cases_of, load_families

sys.path[:0] = [os.environ["LLAMA_CPP"], os.environ["LLAMA_CPP"] + "/gguf-py"]
gguf = importlib.import_module("gguf")
conversion = importlib.import_module("conversion")

OUT = Path("tests/testdata/gguf")
MIXES = Path("loader/internal/llamacpp/testdata/mixes.json")
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_theta": 5e5}
CASES: dict[str, dict[str, Any]] = {
    "tiny-llama": {"rope_parameters": LLAMA3 | {"original_max_position_embeddings": 128}},
    # The converter drops the sliding windows of Mistral and Qwen, and Gemma's scalar.
    "tiny-mistral": {"sliding_window": None},
    "tiny-qwen2": {"use_sliding_window": False, "layer_types": None},
    "tiny-qwen3": {},
    "tiny-gemma3": {"query_pre_attn_scalar": 32},
    "tiny-phi3": {},
    "tiny-gpt2": {},
}
ENCODERS = ["tiny-bert", "tiny-xlm-roberta", "tiny-roberta"]
FILE_TYPES = {"float32": "ALL_F32", "float16": "MOSTLY_F16", "bfloat16": "MOSTLY_BF16"}


def edit(path: Path, changes: dict[str, Any]) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def converter_for(config: dict[str, Any]) -> Any:
    """Return the converter's class for a model, taught the seeded vocabulary: it knows only published ones."""
    base = conversion.get_model_class(conversion.get_model_architecture(config, conversion.ModelType.TEXT))

    class Converter(base):  # type: ignore[misc, valid-type]
        model_arch = base.model_arch

        def get_vocab_base_pre(self, tokenizer: Any) -> str:
            return "gpt-2"

        def set_vocab(self) -> None:
            if "Bert" in base.__name__ or "Roberta" in base.__name__:
                return super().set_vocab()
            self._set_vocab_gpt2()

    return Converter


def convert_case(family: ModuleType, name: str, scratch: Path) -> None:
    """Write a GGUF file that must give the logits that decoders.py recorded for the case."""
    folder = cases_of(family)[name].copy_to(scratch / name)
    config = json.loads((folder / "config.json").read_text())
    base = converter_for(config)
    own = (family.Converter,) if hasattr(family, "Converter") else ()
    converter = type("Converter", (*own, base), {"model_arch": base.model_arch})
    file_type = gguf.LlamaFileType[FILE_TYPES[config["dtype"]]]
    (OUT / "converted").mkdir(exist_ok=True)
    converter(folder, file_type, OUT / "converted" / f"{name}.gguf", eager=True, model_name=name).write()


def convert(name: str, changes: dict[str, Any], folder: Path, target: Path, fuse_qkv: bool = False) -> None:
    shutil.copytree(Path("weights") / name, folder)
    config = json.loads((folder / "config.json").read_text()) | changes
    if name == "tiny-gpt2":
        config["n_ctx"] = config["n_positions"]
    if name == "tiny-xlm-roberta":  # GGUF cannot express its stages or its normaliser.
        (folder / "modules.json").unlink()
        edit(folder / "tokenizer.json", {"normalizer": {"type": "NFKC", "precompiled_charsmap": ""}})
        edit(folder / "tokenizer_config.json", {"add_prefix_space": True})
    (folder / "config.json").write_text(json.dumps(config))

    base = converter_for(config)

    class Converter(base):  # type: ignore[misc, valid-type]
        model_arch = base.model_arch

        def set_vocab(self) -> None:
            super().set_vocab()
            if name == "tiny-gemma3":  # The converter leaves out any pattern, since published models share one.
                self.gguf_writer.add_sliding_window_pattern(config["sliding_window_pattern"])
            if name == "tiny-gpt2" and config.get("n_inner"):  # It takes this for four times the width.
                self.gguf_writer.add_feed_forward_length(config["n_inner"])

    file_type = gguf.LlamaFileType[FILE_TYPES[config["dtype"]]]
    parts = 12 if name == "tiny-mistral" else 0
    options = {"eager": True, "model_name": name, "split_max_tensors": parts, "fuse_qkv": fuse_qkv}
    Converter(folder, file_type, target, **options).write()


def write_blank(path: Path, architecture: str, layers: int, top: dict[str, int], layer: dict[str, int]) -> None:
    """Write a model of zeros, given the length of each matrix's rows."""
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(layers)
    writer.add_context_length(8)
    writer.add_embedding_length(256)
    writer.add_feed_forward_length(256)
    writer.add_head_count(4)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_layer_norm_eps(1e-5)
    layered = {f"blk.{i}.{name}": width for i in range(layers) for name, width in layer.items()}
    for name, width in (top | layered).items():
        writer.add_tensor(f"{name}.weight", np.zeros((2, width), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def record_mixes(scratch: Path) -> None:
    wide = dict.fromkeys(["attn_output", "ffn_up", "ffn_down"], 256)
    models = {
        "llama": (18, {"token_embd": 256}, {"attn_q": 256, "attn_v": 256, "ffn_down": 288}),
        "phi3": (9, {"token_embd": 256, "output": 256}, {"attn_qkv": 256, "ffn_down": 256}),
        "gpt2": (3, {"token_embd": 288, "position_embd": 256}, wide | {"attn_qkv": 256}),
        "bert": (3, {"token_embd": 256, "position_embd": 256, "token_types": 256}, wide | {"attn_v": 256}),
    }
    lines = []
    for architecture, (layers, top, layer) in models.items():
        blank, quantised = scratch / "blank.gguf", scratch / "quantised.gguf"
        write_blank(blank, architecture, layers, top, layer)
        for mix in ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_k_m", "q5_k_m", "q6_k"]:
            params = llama_cpp.llama_model_quantize_default_params()
            params.ftype = gguf.LlamaFileType[f"MOSTLY_{mix.upper()}"]
            if llama_cpp.llama_model_quantize(bytes(blank), bytes(quantised), ctypes.byref(params)):
                raise RuntimeError(f"llama.cpp could not quantise {architecture} to {mix}")
            tensors = gguf.GGUFReader(quantised).tensors
            types = {t.name: f"{t.shape[0]} {t.tensor_type.name.lower()}" for t in tensors}
            lines.append(json.dumps({"architecture": architecture, "mix": mix, "types": types}))
    MIXES.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for family_name, family in load_families().items():
            for name in getattr(family, "CONVERTED", []):
                if not sys.argv[1:] or {cases_of(family)[name].checkpoint, family_name} & set(sys.argv[1:]):
                    convert_case(family, name, Path(scratch))
        if sys.argv[1:]:
            return
        record_mixes(Path(scratch))
        for name, changes in CASES.items():
            convert(name, changes, Path(scratch) / name, OUT / f"{name}.gguf")
        for name in ENCODERS:
            convert(name, {}, Path(scratch) / name, OUT / f"{name}.gguf")
    (OUT / "changes.json").write_text(json.dumps(CASES, indent=1) + "\n")


if __name__ == "__main__":
    main()
