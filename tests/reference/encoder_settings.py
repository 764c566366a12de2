"""Edits the side files of the tiny encoders, and records what sentence-transformers and transformers then answer.

Each case keeps the files that differ from its base. The script also writes a tiny CamemBERT.
"""

import base64
import gzip
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from encoders import LABELS, OUT, SIZES, rounded
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules

BERT, XLM, RERANKER = "weights/tiny-bert", "weights/tiny-xlm-roberta", "weights/tiny-bert-reranker"
CAMEMBERT = str(OUT / "camembert")
MODEL, SENTENCE = "config_sentence_transformers.json", "sentence_bert_config.json"
CONFIG, TOKENIZER = "config.json", "tokenizer_config.json"

Text = list[tuple[str, int]]  # parts, each repeated
LONG: Text = [("It starts here. ", 1), ("More Words than any model reads. ", 12), ("It ends there.", 1)]
TEXTS: list[Text] = [[("The Quick [SEP] Fox </s> Jumps", 1)], [("Où est l'Hôtel ?", 1)], LONG]
HUGE: list[Text] = [
    [("It starts here. ", 1), ("some words ", 14000), ("It ends there.", 1)],
    [("x", 140000), (" between long words ", 1), ("y", 70000)],
    [("a", 1), (" ", 140000), ("b", 1)],
    [("今天天气很好", 5000)],
]
Edit = Callable[[Path], Any]
CASES: list[dict[str, Any]] = []


def spell(text: Text) -> str:
    return "".join(part * count for part, count in text)


def keys(file: str, **values: Any) -> Edit:
    def edit(folder: Path) -> None:
        path = folder / file
        old = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(old | values))

    return edit


def remove(*files: str) -> Edit:
    def edit(folder: Path) -> None:
        for file in files:
            (folder / file).unlink()

    return edit


def stack(*stages: Any, pickled: bool = False, kind: Any = SentenceTransformer, **settings: Any) -> Edit:
    """Saves the modules after the base's encoder, whose own files stay as they are."""

    def edit(folder: Path) -> None:
        for stage in stages:
            for weight in stage.parameters():
                torch.nn.init.normal_(weight, mean=1 if weight.dim() == 1 else 0, std=0.3)
        encoder = modules.Transformer(str(folder), **settings)
        with tempfile.TemporaryDirectory() as saved:
            kind(modules=[encoder, *stages], device="cpu").save(saved, create_model_card=False)
            for i, stage in enumerate(stages if pickled else []):
                place = Path(saved, f"{i + 1}_{type(stage).__name__}")
                if (place / "model.safetensors").exists():
                    (place / "model.safetensors").unlink()
                    stage.save(str(place), safe_serialization=False)
            remove("model.safetensors", CONFIG, TOKENIZER, "tokenizer.json")(Path(saved))
            shutil.copytree(saved, folder, dirs_exist_ok=True)

    return edit


def into_subfolder(folder: Path) -> None:
    (folder / "0_Transformer").mkdir()
    for file in [CONFIG, TOKENIZER, SENTENCE, "tokenizer.json", "model.safetensors"]:
        (folder / file).rename(folder / "0_Transformer" / file)
    listed = json.loads((folder / "modules.json").read_text())
    listed[0]["path"] = "0_Transformer"
    (folder / "modules.json").write_text(json.dumps(listed))


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def answer(folder: str, kind: str, case: dict[str, Any]) -> Any:
    texts = [spell(text) for text in case["Texts"]]
    if kind == "embed":
        model = SentenceTransformer(folder, device="cpu")
        task = {"task": case["Task"]} if "Task" in case else {}
        return [model.encode(text, prompt_name=case.get("Prompt"), **task) for text in texts]
    if kind == "rerank":
        scores = CrossEncoder(folder, device="cpu").predict([(spell(case["Query"]), text) for text in texts])
        return [[score] for score in scores]
    results = transformers.pipeline("text-classification", folder, device="cpu")(texts, top_k=None, truncation=True)
    return [[label["score"] for label in labels] for labels in results]


def record(name: str, kind: str, base: str, *edits: Edit, **request: Any) -> None:
    case = {"Name": name, "Kind": kind, "Base": base, "Texts": TEXTS, "Query": [("Which Fox?", 1)]} | request
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(base, Path(scratch, "model")))
        for edit in edits:
            edit(folder)
        before, after = contents(Path(base)), contents(folder)
        case["Want"] = rounded(answer(str(folder), kind, case))
    origins = {data: file for file, data in before.items()}
    case["Kept"] = {file: origins[data] for file, data in after.items() if data in origins}
    case["Written"] = {file: base64.b64encode(data).decode() for file, data in after.items() if data not in origins}
    CASES.append(case)


def record_model_settings() -> None:
    record("truncate_dim", "embed", BERT, keys(MODEL, truncate_dim=8))
    record("truncate_dim past the width", "embed", BERT, keys(MODEL, truncate_dim=99))
    prompts = {"prompts": {"a": "say: ", "b": None}, "default_prompt_name": "a"}
    record("default_prompt_name", "embed", BERT, keys(MODEL, **prompts))
    record("a null prompt", "embed", BERT, keys(MODEL, **prompts), Prompt="b")
    record("no modules.json", "embed", BERT, keys(MODEL, truncate_dim=8, **prompts), remove("modules.json"))
    record("another model_type", "embed", BERT, keys(MODEL, model_type="CrossEncoder", truncate_dim=8))
    record("0_Transformer", "embed", BERT, into_subfolder, keys(MODEL, truncate_dim=8))


def record_text_settings() -> None:
    record("do_lower_case off", "embed", XLM, keys(SENTENCE, do_lower_case=False))
    record("do_lower_case", "embed", XLM, keys(SENTENCE, do_lower_case=True))
    record("max_seq_length", "embed", BERT, keys(SENTENCE, max_seq_length=9))
    record("model_max_length", "embed", BERT, remove(SENTENCE), keys(TOKENIZER, model_max_length=11))
    older = keys("sentence_roberta_config.json", max_seq_length=7)
    record("an older name of the file", "embed", BERT, remove(SENTENCE), older)
    record("tokenizer_args", "embed", BERT, keys(SENTENCE, tokenizer_args={"model_max_length": 6}))
    record("config_args", "embed", BERT, keys(SENTENCE, config_args={"num_hidden_layers": 1, "hidden_act": "relu"}))
    left = keys(TOKENIZER, truncation_side="left")
    record("truncation_side", "embed", BERT, left)
    cut = {"direction": "Left", "max_length": 20, "strategy": "LongestFirst", "stride": 0}
    record("the direction in tokenizer.json", "embed", BERT, keys("tokenizer.json", truncation=cut))
    calls: dict[str, Any] = {"max_length": 10, "add_special_tokens": False, "split_special_tokens": True}
    for key, value in calls.items():
        record(f"processing_kwargs {key}", "embed", BERT, keys(SENTENCE, processing_kwargs={"text": {key: value}}))
    for task in ["query", "document"]:
        record(f"{task}_length", "embed", BERT, keys(SENTENCE, query_length=5, document_length=12), Task=task)
    record("huge texts", "embed", BERT, Texts=HUGE)
    record("huge texts from the end", "embed", BERT, left, Texts=HUGE)
    record("huge texts in Unigram", "embed", XLM, Texts=HUGE)
    record("huge texts in BPE", "classify", "weights/tiny-roberta", Texts=HUGE)


def record_modules() -> None:
    mean, nn = modules.Pooling(32), torch.nn
    record("a pickled Dense", "embed", BERT, stack(mean, modules.Dense(32, 4), pickled=True))
    for name in sorted({*nn.modules.activation.__all__, "Identity"} - {"Threshold", "MultiheadAttention", "Softmax2d"}):
        dense = modules.Dense(32, 6, activation_function=getattr(nn, name)())
        record(f"activation_function {name}", "embed", BERT, stack(mean, dense), Texts=TEXTS[:2])
    residual = [modules.Dense(32, 8, bias=False, use_residual=True), modules.Dense(8, 8, use_residual=True)]
    record("use_residual", "embed", BERT, stack(mean, *residual))
    stages = [mean, modules.Normalize(), modules.Dropout(), modules.LayerNorm(32), modules.Dense(32, 4)]
    record("modules in any order", "embed", BERT, stack(*stages))
    on_tokens = modules.Dense(32, 4, module_input_name="token_embeddings")
    record("module_input_name", "embed", BERT, stack(on_tokens, modules.Pooling(4, "max")))
    layers = stack(modules.WeightedLayerPooling(32, num_hidden_layers=2, layer_start=1), mean)
    record("WeightedLayerPooling", "embed", BERT, layers, keys(CONFIG, output_hidden_states=True))
    record("WeightedLayerPooling without states", "embed", BERT, layers)
    vocab = json.loads(Path(BERT, "tokenizer.json").read_text())["model"]["vocab"]
    words = sorted(vocab, key=vocab.get)
    weights = modules.WordWeights(words, {word: len(word) for word in words[::2]}, 0.5)
    pooling = modules.Pooling(32, ("mean", "weightedmean", "mean_sqrt_len_tokens"))
    record("WordWeights", "embed", BERT, stack(pooling), lambda folder: insert(folder, weights))
    record("CNN", "embed", BERT, stack(modules.CNN(32, 2, [1, 3]), modules.Pooling(4)))
    router = modules.Router.for_query_document([modules.Dense(32, 4)], [modules.Dense(32, 4), modules.Normalize()])
    routed = stack(mean, router)
    record("Router", "embed", BERT, routed)
    record("Router for a query", "embed", BERT, routed, Task="query")
    outputs: list[tuple[Any, str, list[Any]]] = [
        ("pooler_output", "sentence_embedding", []),
        (["hidden_states", 1], "token_embeddings", [mean]),
    ]
    for output, feature, rest in outputs:
        modality = {"text": {"method": "forward", "method_output_name": output}}
        edits = stack(*rest, modality_config=modality, module_output_name=feature)
        record(f"method_output_name {output}", "embed", BERT, edits, keys(CONFIG, output_hidden_states=True))


def insert(folder: Path, module: Any) -> None:
    """Puts a module right after the encoder, with its weights as they are."""
    (folder / "inserted").mkdir()
    module.save(str(folder / "inserted"))
    listed = json.loads((folder / "modules.json").read_text())
    kind = f"{type(module).__module__}.{type(module).__name__}"
    listed.insert(1, {"name": "inserted", "path": "inserted", "type": kind})
    (folder / "modules.json").write_text(json.dumps(listed))


def record_scoring() -> None:
    tanh = "torch.nn.modules.activation.Tanh"
    saved = stack(kind=CrossEncoder, transformer_task="sequence-classification")
    record("activation_fn", "rerank", RERANKER, saved, keys(MODEL, activation_fn=tanh))
    older = keys(CONFIG, sentence_transformers={"activation_fn": "torch.nn.Softplus"})
    record("activation_fn in config.json", "rerank", RERANKER, older)
    oldest = keys(CONFIG, sbert_ce_default_activation_function=tanh)
    record("sbert_ce_default_activation_function", "rerank", RERANKER, oldest)
    record("a reranker's prompt", "rerank", RERANKER, saved, keys(MODEL, prompts={"a": "q: "}, default_prompt_name="a"))
    record("a reranker's max_seq_length", "rerank", RERANKER, saved, keys(SENTENCE, max_seq_length=14))
    record("a pair from the end", "rerank", RERANKER, keys(TOKENIZER, truncation_side="left"), Query=LONG)
    record("model_input_names", "rerank", RERANKER, keys(TOKENIZER, model_input_names=["input_ids", "attention_mask"]))
    second = keys(SENTENCE, processing_kwargs={"text": {"truncation": "only_second"}})
    record("only_second", "rerank", RERANKER, saved, second, Query=[("a ", 50)])
    head = modules.Dense(32, 1, module_output_name="scores")
    record("a reranker of modules", "rerank", BERT, stack(modules.Pooling(32, "cls"), head, kind=CrossEncoder))
    record("huge texts in pairs", "rerank", RERANKER, Texts=HUGE, Query=LONG)
    # These are mostly spaces: the reference takes memory for the product of the two texts' numbers of tokens.
    sparse: list[Text] = [[("b" + " " * 99, count)] for count in [600, 900, 1500]]
    record("a huge query", "rerank", RERANKER, Texts=[LONG, *sparse], Query=[("a" + " " * 99, 1000)])
    for problem in ["regression", "single_label_classification", "multi_label_classification"]:
        record(problem, "classify", "weights/tiny-distilbert", keys(CONFIG, problem_type=problem))
    record("a classifier's truncation_side", "classify", RERANKER, keys(TOKENIZER, truncation_side="left"))
    record("a classifier's max_seq_length", "classify", RERANKER, saved, keys(SENTENCE, max_seq_length=14))


def record_camembert() -> None:
    pieces = json.loads(Path(XLM, "tokenizer.json").read_text())["model"]["vocab"]
    special = ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED", "<s>", "</s>"]
    vocab = [(token, 0.0) for token in special] + [(piece, score) for piece, score in pieces[4:] if piece[0] != "<"]
    tokenizer = transformers.CamembertTokenizer(vocab=[*vocab, ("<mask>", 0.0)], model_max_length=64)
    settings = SIZES | LABELS | {"vocab_size": len(tokenizer), "max_position_embeddings": 66, "type_vocab_size": 1}
    model = transformers.CamembertForSequenceClassification(transformers.CamembertConfig(**settings))
    for key, weight in model.named_parameters():
        torch.nn.init.normal_(weight, mean=1 if "Norm.weight" in key else 0, std=0.2)
    model.save_pretrained(CAMEMBERT)
    tokenizer.save_pretrained(CAMEMBERT)
    texts = [*TEXTS, [("J'aime le camembert <pad> très <mask> !", 1)]]
    record("CamemBERT's vectors", "embed", CAMEMBERT, Texts=texts)
    record("CamemBERT's labels", "classify", CAMEMBERT, Texts=texts)


def main() -> None:
    for group in [record_model_settings, record_text_settings, record_modules, record_scoring, record_camembert]:
        torch.manual_seed(0)
        group()
    (OUT / "settings.json.gz").write_bytes(gzip.compress(json.dumps(CASES).encode(), mtime=0))


if __name__ == "__main__":
    main()
