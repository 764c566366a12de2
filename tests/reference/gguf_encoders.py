"""Converts the checkpoints of encoder_families.py with llama.cpp's own converter, for the families that it has.

LLAMA_CPP names a checkout of llama.cpp. The converter writes its own prompt into a Qwen3 reranker, so what transformers
makes of that prompt is recorded too.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from gguf_converted import OUT, converter_for, edit, gguf

QUERY, TEXTS = " why is the sky blue?", [" light scatters", " unbelievable, café!"]
# The converter insists on the keys of Nomic's own code.
NOMIC: dict[str, Any] = {"n_positions": 8192, "activation_function": "swiglu"}
NOMIC |= {"rotary_emb_fraction": 1.0, "rotary_emb_scale_base": None}
NOMIC_OFF = ["causal", "qkv_proj_bias", "mlp_fc1_bias", "mlp_fc2_bias", "prenorm", "rotary_emb_interleaved"]
CASES: dict[str, dict[str, Any]] = {
    "tiny-modernbert": {},
    "tiny-nomic": NOMIC | dict.fromkeys(NOMIC_OFF, False),
    "tiny-embeddinggemma": {},
    "tiny-qwen3-embedding": {},
    "tiny-qwen3-reranker": {"max_position_embeddings": 512},
}


def convert(name: str, folder: Path) -> None:
    shutil.copytree(Path("weights") / name, folder)
    edit(folder / "config.json", CASES[name])
    base = converter_for(json.loads((folder / "config.json").read_text()))

    class Converter(base):  # type: ignore[misc, valid-type]
        model_arch = base.model_arch

        def get_vocab_base_pre(self, tokenizer: Any) -> str:
            return "qwen2" if "qwen" in name else "gpt-2"

        def _find_rerank_config(self) -> None:  # The seeded vocabulary has no "yes" and "no".
            score = json.loads((folder / "1_LogitScore/config.json").read_text())
            self.is_rerank = self.is_tied_embeddings = True
            self.token_true_id, self.token_false_id = score["true_token_id"], score["false_token_id"]

        def set_vocab(self) -> None:
            super().set_vocab()
            if "gemma" in name:
                self.gguf_writer.add_sliding_window_pattern(2)
                self.gguf_writer.add_bos_token_id(0)  # It takes the config's, which the seeded vocabulary does not use.

    options = {"eager": True, "model_name": name, "sentence_transformers_dense_modules": True}
    Converter(folder, gguf.LlamaFileType.ALL_F32, OUT / f"{name}.gguf", **options).write()


def rerank(name: str) -> list[float]:
    """Returns the probability of "yes" against "no", as Qwen's model card works it out."""
    folder = Path("weights") / name
    template = gguf.GGUFReader(OUT / f"{name}.gguf").fields["tokenizer.chat_template.rerank"].contents()
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    score = json.loads((folder / "1_LogitScore/config.json").read_text())
    prompts = [tokenizer(template.format(query=QUERY, document=text), return_tensors="pt") for text in TEXTS]
    logits = torch.stack([model(**prompt).logits[0, -1] for prompt in prompts])
    return [round(p, 6) for p in logits[:, [score["true_token_id"], score["false_token_id"]]].softmax(1)[:, 0].tolist()]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in CASES:
            convert(name, Path(scratch) / name)
    recorded = {"Query": QUERY, "Texts": TEXTS, "Scores": rerank("tiny-qwen3-reranker")}
    (OUT / "reranker.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main()
