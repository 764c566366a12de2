"""What describes a family's seeded checkpoints and cases. Each family_NAME.py has:

CHECKPOINTS  by their folders in weights/. Each is also a case of that name
CASES        optionally, checkpoints with changes to their config.json
CONVERTED    optionally, the names of the cases that llama.cpp's converter turns into GGUF
Converter    optionally, a class whose methods replace the converter's
"""

import importlib
import json
import shutil
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

WEIGHTS = Path("weights")
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA = SIZES | {"num_key_value_heads": 2, "max_position_embeddings": 8192}
ORIGINAL = "original_max_position_embeddings"


@dataclass
class Checkpoint:
    model_type: str
    dtype: torch.dtype
    config: dict[str, Any]
    shard: str = "1GB"
    window: int | None = None  # its sliding window, or 0; None leaves it out of the tests of caches and scheduling
    norm_mean: float = 1  # 0 where a norm multiplies by 1 + weight
    adjust: Callable[[Any], None] | None = None  # changes the seeded model before it is saved
    auto: str = "AutoModelForCausalLM"


@dataclass
class Case:
    checkpoint: str
    changes: dict[str, Any] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    tokens: int = 48
    rows: int = 48
    unwritable: str = ""  # a part of the error with which saving it as GGUF is refused

    def copy_to(self, folder: Path) -> Path:
        shutil.copytree(WEIGHTS / self.checkpoint, folder)
        config = json.loads((folder / "config.json").read_text())
        config = {key: value for key, value in config.items() if key not in self.removed} | self.changes
        (folder / "config.json").write_text(json.dumps(config))
        return folder


def ids_of(case: str, tokens: int, vocab: int) -> torch.Tensor:
    return torch.randint(vocab, (tokens,), generator=torch.Generator().manual_seed(zlib.crc32(case.encode())))


def settle_routers(model: Any, name: str, routers: list[torch.Tensor], top: int, shares: bool = False) -> None:
    """Draw each router's weight again until no choice is so near a tie that an f16 cache would change it.

    shares says that the model reports the softmax of its router's logits.
    """
    for parameter in model.eval().parameters():
        parameter.copy_(parameter.bfloat16())
    ids = ids_of(name, 210, model.config.get_text_config().vocab_size)[None]
    for layer, weight in enumerate(routers):
        while True:
            best = model(ids, output_router_logits=True).router_logits[layer].topk(top + 1).values
            best = best.log() if shares else best
            if (best[:, -2] - best[:, -1]).min() > 0.008:
                break
            weight.copy_((torch.randn_like(weight) * 1.5 / weight.shape[-1] ** 0.5).bfloat16())


def old_style(checkpoint: str, **changes: Any) -> Case:
    """Return a case whose config is laid out as transformers 4 wrote it."""
    return Case(checkpoint, changes, ["rope_parameters", "layer_types", "_sliding_window_pattern"])


def load_families() -> dict[str, ModuleType]:
    paths = sorted(Path(__file__).parent.glob("family_*.py"))
    return {path.stem.removeprefix("family_"): importlib.import_module(path.stem) for path in paths}


def cases_of(family: ModuleType) -> dict[str, Case]:
    return {name: Case(name, tokens=210, rows=210) for name in family.CHECKPOINTS} | getattr(family, "CASES", {})
