"""Ministral 3 beside its vision tower, as it is published, and alone. Mistral Small 3 has Mistral in its place."""

from typing import Any

import torch
from families import LLAMA, ORIGINAL, Case, Checkpoint

# The sequences pass several multiples of the original context, at each of which the queries grow.
YARN = {"rope_type": "yarn", "rope_theta": 1e6, "factor": 16.0, ORIGINAL: 32, "beta_fast": 32.0, "beta_slow": 1.0}
ROPE = YARN | {"mscale": 1.0, "mscale_all_dim": 1.0, "llama_4_scaling_beta": 0.1}
SIZES = LLAMA | {"hidden_size": 32, "intermediate_size": 64, "head_dim": 16, "max_position_embeddings": 512}
TEXT = SIZES | {"rope_parameters": ROPE}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "head_dim": 8}
VISION |= {"patch_size": 2, "image_size": 4}
SMALL = SIZES | {"model_type": "mistral", "vocab_size": 320, "rope_theta": 1e9, "rms_norm_eps": 1e-5}

CHECKPOINTS = {
    "tiny-mistral3": Checkpoint(
        "mistral3",
        torch.bfloat16,
        {"text_config": TEXT | {"model_type": "ministral3", "tie_word_embeddings": True}, "vision_config": VISION},
        window=0,
        auto="AutoModelForImageTextToText",
    ),
    "tiny-ministral3": Checkpoint("ministral3", torch.bfloat16, TEXT),
}

CASES = {
    "mistral3-small": Case("tiny-mistral3", {"text_config": SMALL | {"sliding_window": None}}),
    "ministral3-defaults": Case("tiny-ministral3", removed=["rope_parameters"]),
    "ministral3-window": Case("tiny-ministral3", {"sliding_window": 8}),
    "ministral3-mscale": Case("tiny-ministral3", {"rope_parameters": ROPE | {"mscale_all_dim": 0.5}}),
}

CONVERTED = ["tiny-mistral3", "mistral3-small", "ministral3-mscale"]


class Converter:
    def write(self: Any) -> None:
        """The converter hands the work to another, which must learn of the seeded vocabulary too."""
        self.impl.get_vocab_base_pre = self.get_vocab_base_pre
        self.impl.write()
