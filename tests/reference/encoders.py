"""Writes the tiny encoder checkpoints, and records what sentence-transformers and transformers make of some texts.

With --published, records the same for the published models instead. Run tokenizer_ids.py first.
"""

import gzip
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, processors

WEIGHTS = Path("weights")
OUT = Path("tests/testdata/encoders")
QUERY = "How many people live in Berlin?"
TEXTS = [
    "Berlin has a population of 3,520,031 registered inhabitants.",
    "",
    "  I loved it!\t",
    "A dull, lifeless film that doesn't know when to end.",
    "Où est l'hôtel ? Съешь же ещё. 今天天气很好 😀",
    "The quick <pad> brown [SEP] fox </s> jumps",
    "A text that is longer than any of the models can read, so that it must be cut. " * 40,
]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
LABELS = {"id2label": {0: "low", 1: "middle", 2: "high"}}


def save(name: str, model_class: Any, family: str, **settings: Any) -> Path:
    """Saves a model whose every weight is random, with one of the tiny tokenizers."""
    text = gzip.decompress(Path(f"tests/testdata/tokenizer/{family}.json.gz").read_bytes()).decode()
    core = Tokenizer.from_str(text)
    if family == "unigram":
        core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    segments = ["token_type_ids"] if model_class.config_class.model_type == "bert" else []
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token={"bert": "[PAD]", "qwen": "<|endoftext|>"}.get(family, "<pad>"),
        sep_token={"bert": "[SEP]", "qwen": None}.get(family, "</s>"),
        model_max_length=64,
        model_input_names=["input_ids", "attention_mask", *segments],
    )
    torch.manual_seed(len(name))
    model = model_class(model_class.config_class(vocab_size=len(tokenizer), max_position_embeddings=66, **settings))
    for key, weight in model.named_parameters():
        is_gain = "norm.weight" in key.lower()
        torch.nn.init.normal_(weight, mean=1 if is_gain else 0, std=0.2)
    folder = WEIGHTS / name
    shutil.rmtree(folder, ignore_errors=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(core.to_str())
    return folder


def save_embedders() -> None:
    # The layout of sentence-transformers 2, which most published models have.
    folder = save("tiny-bert", transformers.BertModel, "bert", **SIZES)
    (folder / "1_Pooling").mkdir()
    stages = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    files = {
        "modules.json": [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (kind, path) in enumerate(stages.items())
        ],
        "sentence_bert_config.json": {"max_seq_length": 48, "do_lower_case": False},
        "1_Pooling/config.json": {"word_embedding_dimension": 32, "pooling_mode_mean_tokens": True},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")

    # Today's layout, with every kind of pooling, a dense layer and prompts.
    folder = save("tiny-xlm-roberta", transformers.XLMRobertaModel, "unigram", type_vocab_size=1, **SIZES)
    modes = ("max", "cls", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
    SentenceTransformer(
        modules=[
            modules.Transformer(str(folder), max_seq_length=56, do_lower_case=True),
            modules.Pooling(32, modes, include_prompt=False),
            modules.Dense(32 * len(modes), 16),
        ],
        prompts={"query": "query: ", "document": "the text: "},
        default_prompt_name="document",
    ).save(str(folder), create_model_card=False)


def save_classifiers() -> None:
    save("tiny-bert-reranker", transformers.BertForSequenceClassification, "bert", num_labels=1, **SIZES)
    roberta = {"problem_type": "multi_label_classification", "type_vocab_size": 1, "layer_norm_eps": 1e-2}
    save("tiny-roberta", transformers.RobertaForSequenceClassification, "roberta", **roberta, **LABELS, **SIZES)
    distilled = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 48, "activation": "relu"}
    save("tiny-distilbert", transformers.DistilBertForSequenceClassification, "bert", **distilled, **LABELS)


def rounded(values: Any) -> list[Any]:
    return [rounded(v) if hasattr(v, "__len__") else round(float(v), 6) for v in values]


def embed(name: str, prompt: str | None = None) -> dict[str, Any]:
    model = SentenceTransformer(name, device="cpu")
    return {"Model": name, "Prompt": prompt, "Vectors": rounded(model.encode(TEXTS, prompt_name=prompt))}


def rerank(name: str) -> dict[str, Any]:
    return {"Model": name, "Scores": rounded(CrossEncoder(name, device="cpu").predict([(QUERY, t) for t in TEXTS]))}


def classify(name: str) -> dict[str, Any]:
    results = transformers.pipeline("text-classification", name, device="cpu")(TEXTS, top_k=None, truncation=True)
    return {"Model": name, "Labels": [[r | {"score": round(r["score"], 6)} for r in result] for result in results]}


def main() -> None:
    if "--published" in sys.argv:
        group = "published"
        embedders = ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"]
        results = {
            "Embed": [embed(f"sentence-transformers/{name}") for name in embedders] + [embed("intfloat/e5-small-v2")],
            "Rerank": [rerank("cross-encoder/ms-marco-MiniLM-L6-v2")],
            "Classify": [classify("distilbert/distilbert-base-uncased-finetuned-sst-2-english")],
        }
    else:
        group = "tiny"
        save_embedders()
        save_classifiers()
        results = {
            "Embed": [
                embed("weights/tiny-bert"),
                embed("weights/tiny-xlm-roberta"),
                embed("weights/tiny-xlm-roberta", "query"),
                embed("weights/tiny-distilbert"),  # has no sentence-transformers files
            ],
            "Rerank": [rerank("weights/tiny-bert-reranker")],
            "Classify": [classify(f"weights/tiny-{name}") for name in ["bert-reranker", "roberta", "distilbert"]],
        }
    OUT.mkdir(exist_ok=True)
    (OUT / f"{group}.json").write_text(json.dumps({"Query": QUERY, "Texts": TEXTS} | results) + "\n")


if __name__ == "__main__":
    main()
