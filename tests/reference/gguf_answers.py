"""Record what transformers, sentence-transformers and the gguf package give for the models that tests hold as GGUF.

A case is a checkpoint with edits: for each file, keys to set, a list that replaces it, or None to remove it.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer

OUT = Path("tests/testdata/gguf")
IDS = [i * i % 311 for i in range(150)]
QUERY, TEXTS = "the sky", [" why is the sky blue?", " unbelievable, café!"]
MODULES = [
    {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
    {"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]
CONFIG, MODEL, POOLING = "config.json", "config_sentence_transformers.json", "1_Pooling/config.json"
IDENTITY = "torch.nn.modules.linear.Identity"
PROMPT = {"prompts": {"query": "a query: "}, "default_prompt_name": "query"}
RERANKER = "tiny-bert-reranker"

Edits = dict[str, Any]
Case = tuple[str, str, Edits]

CONVERTED_ENCODERS: list[Case] = [
    ("embed", "tiny-bert", {}),
    ("embed", "tiny-roberta", {}),
    # llama.cpp's converter drops its stages and prompts.
    ("embed", "tiny-xlm-roberta", dict.fromkeys(["modules.json", MODEL, "sentence_bert_config.json"])),
]
SETTINGS: list[Case] = [
    ("logits", "tiny-gpt2", {CONFIG: {"num_attention_heads": 2, "hidden_act": "relu", "layer_norm_eps": 1.0}}),
    ("logits", "tiny-qwen2", {CONFIG: {"layer_types": ["attention", "sliding_attention"], "layer_norm_eps": 1.0}}),
    ("logits", "tiny-qwen2", {CONFIG: {"model_type": "llama", "layer_types": None, "sliding_window": None}}),
    ("logits", "tiny-gemma3", {CONFIG: {"final_logit_softcapping": 2.0}}),
    ("embed", "tiny-bert", {}),
    ("embed", "tiny-bert", {"modules.json": MODULES}),
    ("embed", "tiny-bert", {"sentence_bert_config.json": {"max_seq_length": 5}}),
    ("embed", "tiny-bert", {MODEL: PROMPT, POOLING: {"include_prompt": False}}),
    ("embed", "tiny-bert", {MODEL: {"truncate_dim": 8}}),
    ("rerank", RERANKER, {}),
    ("rerank", RERANKER, {CONFIG: {"sbert_ce_default_activation_function": IDENTITY}}),
    ("rerank", RERANKER, {CONFIG: {"sentence_transformers": {"activation_fn": "torch.nn.Tanh"}}}),
    ("rerank", RERANKER, {"tokenizer_config.json": {"model_max_length": 8}}),
    ("classify", RERANKER, {CONFIG: {"problem_type": "regression"}}),
    ("classify", RERANKER, {CONFIG: {"problem_type": "multi_label_classification"}}),
    ("classify", "tiny-distilbert", {CONFIG: {"num_attention_heads": 4, "layer_norm_eps": 1.0}}),
    ("ids", "opticks", {}),
]


def run(task: str, folder: str) -> Any:
    if task == "logits":
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        return model(torch.tensor([IDS])).logits[0, -1, :100].tolist()
    if task == "embed":
        return SentenceTransformer(folder, model_kwargs={"dtype": torch.float32}).encode(TEXTS)
    if task == "rerank":
        return CrossEncoder(folder).predict([(QUERY, text) for text in TEXTS])
    if task == "classify":
        return [best["score"] for best in transformers.pipeline("text-classification", folder)(TEXTS)]
    return transformers.AutoTokenizer.from_pretrained(folder)("Light is<|endoftext|>refracted 12 times.").input_ids


def record(task: str, checkpoint: str, edits: Edits) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(f"weights/{checkpoint}", folder, dirs_exist_ok=True)
        for name, edit in edits.items():
            path = Path(folder, name)
            if edit is None:
                path.unlink()
            elif isinstance(edit, dict) and path.exists():
                path.write_text(json.dumps(json.loads(path.read_text()) | edit))
            else:
                path.write_text(json.dumps(edit))
        return {"task": task, "checkpoint": checkpoint, "edits": edits, "want": rounded(run(task, folder))}


def rounded(values: Any) -> list[float]:
    return [round(float(x), 7) for x in np.ravel(values)]


def stack() -> list[float]:
    """Return three matrices of 2 by 32 after a trip through Q8_0."""
    values, q8 = np.array(IDS + IDS[:42], np.float32).reshape(3, 2, 32) - 150, gguf.GGMLQuantizationType.Q8_0
    return rounded(gguf.dequantize(gguf.quantize(values, q8), q8))


def published() -> list[dict[str, Any]]:
    """Return a model's perplexity on a text, and the default reranker's scores."""
    name, reranker = "HuggingFaceTB/SmolLM2-135M-Instruct", "cross-encoder/ms-marco-MiniLM-L6-v2"
    text = Path("tests/testdata/hermes.jinja").read_text() + Path("LICENSE").read_text()
    ids = transformers.AutoTokenizer.from_pretrained(name)(text).input_ids
    windows = torch.tensor(ids[: len(ids) // 256 * 256]).reshape(-1, 256)
    loss = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)(windows, labels=windows).loss
    return [
        {"task": "perplexity", "checkpoint": name, "want": rounded(loss.exp().item())},
        {"task": "rerank", "checkpoint": reranker, "want": rounded(run("rerank", reranker))},
    ]


def main() -> None:
    torch.set_grad_enabled(False)
    changes = json.loads((OUT / "changes.json").read_text())
    groups = {
        "decoders": [record("logits", name, {CONFIG: edit}) for name, edit in changes.items()],
        "encoders": [record(*case) for case in CONVERTED_ENCODERS],
        "settings": [record(*case) for case in SETTINGS],
        "stack": [{"want": stack()}],
        "published": published(),
    }
    lines = [f'"{name}": [\n' + ",\n".join(map(json.dumps, cases)) + "\n]" for name, cases in groups.items()]
    (OUT / "answers.json").write_text("{" + ",\n".join(lines) + "}\n")


if __name__ == "__main__":
    main()
