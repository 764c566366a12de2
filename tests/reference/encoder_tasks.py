"""Records entities, answers, zero-shot labels and the labels of pairs, from the checkpoints of encoder_families.py.

With --published, records them for published models instead. transformers has no pipeline for answers, nor one that
joins windows by tokens, so those two are worked out here from its tokenizer's windows and its model's logits.
"""

import json
import sys
from typing import Any

import torch
import transformers
from encoders import OUT
from transformers.pipelines import AggregationStrategy

SHORT = [
    "Ada Lovelace met Charles Babbage in London, and wrote of his Analytical Engine in 1843.",
    "Müller flew from São Paulo to Zürich 😀 for Nestlé, and Wojciechowski stayed at the Université de Genève.",
    "nothing",
]
LONG = " ".join(f"In {1900 + year}, {SHORT[year % 2]}" for year in range(36)) + " The engine was paid for by Peel."
QUESTIONS = ["Who stayed?", "Who paid for the engine?"]
CANDIDATES = ["travel", "the history of science", "cooking"]


def in_bytes(text: str, start: int, end: int) -> dict[str, Any]:
    part = text[start:end]
    first = len(text[: end - len(part.lstrip())].encode())
    return {"start": first, "end": first + len(part.strip().encode())}


def windows(tokenizer: Any, text: str, *question: str) -> Any:
    frame, length = len(tokenizer(*question, "a")["input_ids"]) - 1, tokenizer.model_max_length
    if len(tokenizer(*question, text)["input_ids"]) > length:
        length = min(length, 384 if question else 256)
    overlap = min(128 if question else 64, (length - frame) // 2)
    options: dict[str, Any] = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    options |= {"max_length": length, "stride": overlap}
    return tokenizer(*question, text, truncation="only_second" if question else True, **options), overlap


def run(model: Any, encoded: Any, window: int) -> Any:
    names = {"input_ids", "token_type_ids"} & set(encoded)
    return model(**{name: torch.tensor([encoded[name][window]]) for name in names})


def tag_in_windows(pipeline: Any, text: str) -> list[dict[str, Any]]:
    """Gives the pipeline each token's logits from the window in which it is furthest from the edge."""
    encoded, overlap = windows(pipeline.tokenizer, text)
    rows = [run(pipeline.model, encoded, i).logits[0, 1:-1] for i in range(len(encoded["input_ids"]))]
    logits = rows[0]
    for later in rows[1:]:
        logits = torch.cat([logits[: overlap // 2 - overlap], later[overlap // 2 :]])
    whole = pipeline.tokenizer(text, return_offsets_mapping=True)
    ids, offsets = whole["input_ids"][1:-1], whole["offset_mapping"][1:-1]
    first = AggregationStrategy.FIRST
    tokens = pipeline.gather_pre_entities(text, ids, logits.softmax(-1).numpy(), offsets, [0] * len(ids), first)
    return [entity for entity in pipeline.aggregate(tokens, first) if entity["entity_group"] != "O"]


def tag(name: str, texts: list[str]) -> dict[str, Any]:
    pipeline = transformers.pipeline("token-classification", name, aggregation_strategy="first", device="cpu")

    def entities(text: str) -> list[dict[str, Any]]:
        fits = len(pipeline.tokenizer(text)["input_ids"]) <= pipeline.tokenizer.model_max_length
        return [
            {"label": e["entity_group"], "score": round(float(e["score"]), 6)} | in_bytes(text, e["start"], e["end"])
            for e in (pipeline(text) if fits else tag_in_windows(pipeline, text))
            if text[e["start"] : e["end"]].strip()
        ]

    return {"Model": name, "Entities": [entities(text) for text in texts]}


def best_span(model: Any, tokenizer: Any, question: str, text: str) -> dict[str, Any]:
    encoded, spans = windows(tokenizer, text, question)[0], []
    for window, offsets in enumerate(encoded["offset_mapping"]):
        own = [i for i, sequence in enumerate(encoded.sequence_ids(window)) if sequence == 1]
        output = run(model, encoded, window)
        starts, ends = (logits[0, [0, *own]].softmax(0)[1:] for logits in (output.start_logits, output.end_logits))
        scores = torch.outer(starts, ends).triu().tril(14)
        first, last = divmod(int(scores.argmax()), len(own))
        spans.append((float(scores.max()), offsets[own[first]][0], offsets[own[last]][1]))
    score, start, end = max(spans, key=lambda span: span[0])
    return {"answer": text[start:end].strip(), "score": round(score, 6)} | in_bytes(text, start, end)


def answer(name: str, texts: list[str]) -> list[dict[str, Any]]:
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return [
        {"Model": name, "Question": question, "Answers": [best_span(model, tokenizer, question, t) for t in texts]}
        for question in QUESTIONS
    ]


def scored(labels: Any, scores: Any) -> list[dict[str, Any]]:
    return [{"label": label, "score": round(score, 6)} for label, score in zip(labels, scores, strict=True)]


def entail(name: str, texts: list[str]) -> dict[str, Any]:
    pipeline = transformers.pipeline("zero-shot-classification", name, device="cpu")
    cases = []
    for labels, template, alone in [(CANDIDATES, "", False), (CANDIDATES[:2], "On {}!", True), (["travel"], "", False)]:
        options = {"hypothesis_template": template} if template else {}
        results = pipeline(texts, candidate_labels=labels, multi_label=alone, **options)
        candidates = {"Labels": labels, "Template": template, "Independent": alone}
        cases.append({"Candidates": candidates, "Labels": [scored(r["labels"], r["scores"]) for r in results]})
    classifier = transformers.pipeline("text-classification", pipeline.model, tokenizer=pipeline.tokenizer)
    pairs = classifier([{"text": text, "text_pair": texts[0]} for text in texts], top_k=None, truncation=True)
    labelled = [scored([r["label"] for r in result], [r["score"] for r in result]) for result in pairs]
    return {"Model": name, "ZeroShot": cases, "Pairs": labelled}


def main() -> None:
    torch.set_grad_enabled(False)
    group, texts = "tiny", [*SHORT, LONG[-400:]]
    taggers, answerer = ["weights/tiny-bert-tagger", "weights/tiny-modernbert-tagger"], "weights/tiny-deberta-answerer"
    judges = ["weights/tiny-bart-entailment", "weights/tiny-deberta"]
    if "--published" in sys.argv:
        group, texts = "published", [*SHORT, LONG]
        taggers, answerer = ["dslim/bert-base-NER"], "distilbert/distilbert-base-cased-distilled-squad"
        judges = ["cross-encoder/nli-deberta-v3-xsmall", "facebook/bart-large-mnli"]
    results = {
        "Texts": texts,
        "Tag": [tag(name, texts) for name in taggers],
        "Answer": answer(answerer, texts),
        "Entail": [entail(name, SHORT if "bart-large" in name else texts) for name in judges],
    }
    (OUT / f"tasks-{group}.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
