"""Writes PyTorch pickles with torch.save, and the same tensors as safetensors."""

import argparse
import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

OUT = Path("tests/testdata/pickle")
DTYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()


def save_both(value: object, name: str) -> None:
    torch.save(value, OUT / f"{name}.bin")
    torch.save(value, OUT / f"{name}-legacy.bin", _use_new_zipfile_serialization=False)


def save_views() -> None:
    """Saves every element type, and every way in which a tensor can lie in its storage."""
    block = torch.randn(3, 4, 5)
    noted = torch.randn(2)
    noted.note = "an attribute"  # type: ignore[attr-defined]
    state = torch.nn.Linear(3, 2).state_dict()  # an OrderedDict with _metadata
    state |= {name: (torch.rand(2, 3) * 100).to(getattr(torch, name)).T for name in DTYPES}
    state |= {
        "block": block,
        "tied": block,
        "offset": block[1],
        "transposed": block[2].T,
        "permuted": block.permute(2, 0, 1),
        "stepped": block[1:, ::2, 1::3],
        "column": block[1, :, 2],
        "scalar": block[2, 3, 4],
        "empty": block[:, :0],
        "expanded": torch.arange(3).expand(4, 3),
        "long stride": block.as_strided((1, 2), (1 << 40, 1), 7),
        "parameter": torch.nn.Parameter(torch.randn(2)),
        "noted": noted,
    }
    save_file(
        {k: v.detach().clone(memory_format=torch.contiguous_format) for k, v in state.items()},
        OUT / "views.safetensors",
    )
    state["no tensors"] = [None, -1, 1 << 70, 0.5, "text", (True, {})]
    save_both(state, "views")
    torch.save(state, OUT / "views-protocol4.bin", pickle_protocol=4)


def save_models() -> None:
    # GPT-2 with its head tied, and its matrices by columns, as a conversion from TensorFlow leaves them.
    gpt2 = load_file("weights/tiny-gpt2/model.safetensors")
    gpt2 = {name: t.T.contiguous().T if ".c_" in name and t.ndim == 2 else t for name, t in gpt2.items()}
    gpt2["lm_head.weight"] = gpt2["transformer.wte.weight"]
    (OUT / "gpt2").mkdir()
    torch.save(gpt2, OUT / "gpt2/pytorch_model.bin", _use_new_zipfile_serialization=False)

    source = Path("weights/tiny-mistral")
    index = json.loads((source / "model.safetensors.index.json").read_text())
    names = {old: "pytorch_" + old.replace(".safetensors", ".bin") for old in index["weight_map"].values()}
    (OUT / "mistral").mkdir()
    for old, new in names.items():
        torch.save(load_file(source / old), OUT / "mistral" / new)
    index["weight_map"] = {weight: names[file] for weight, file in index["weight_map"].items()}
    (OUT / "mistral/pytorch_model.bin.index.json").write_text(json.dumps(index) + "\n")

    torch.save(load_file("tests/testdata/lora/all-linear/adapter_model.safetensors"), OUT / "adapter_model.bin")


def save_refused() -> None:
    weight = torch.ones(2)
    save_both({"weight": weight, "args": argparse.Namespace()}, "object")
    for name, value in {
        "module": torch.nn.Linear(1, 1),
        "nested": {"epoch": 1, "state_dict": {"weight": weight}},
        "float8": {"weight": weight.to(torch.float8_e4m3fn)},
        "complex": {"weight": weight.to(torch.complex64)},
        "negated": {"weight": torch._neg_view(weight)},
        "repeated": {"weight": weight.expand(1 << 40, 2)},
    }.items():
        torch.save(value, OUT / f"{name}.bin")


def main() -> None:
    torch.manual_seed(0)
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    save_views()
    save_models()
    save_refused()


if __name__ == "__main__":
    main()
