"""Record what transformers generates under each key of generation_config.json, and its filters' distributions."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

CHECKPOINT = "weights/opticks"
PROMPT = "The Rays of Light which are most refracted, and the Rays of"
LENGTH = 40
FILTERS: list[dict[str, float]] = [
    {"typical_p": 0.6},
    {"epsilon_cutoff": 0.03},
    {"eta_cutoff": 0.2},
    {"top_h": 0.5},
    {"top_h": 0.9, "top_k": 9, "typical_p": 0.8, "epsilon_cutoff": 0.05},
]


def generate(settings: dict[str, Any], prompt: str, file: str = "generation_config.json") -> dict[str, Any]:
    """Generate with a copy of the checkpoint in which the settings are in the given file."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(CHECKPOINT, folder, dirs_exist_ok=True)
        Path(folder, "generation_config.json").unlink(missing_ok=True)
        path = Path(folder, file)
        others = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        path.write_text(json.dumps(others | settings), encoding="utf-8")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        inputs = tokenizer(prompt, return_tensors="pt")
        ids = model.generate(**inputs, tokenizer=tokenizer)[0, inputs["input_ids"].shape[1] :].tolist()
    return {"File": file, "Settings": settings, "Prompt": prompt, "IDs": ids}


def generations() -> list[dict[str, Any]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(CHECKPOINT)
    limit = {"max_new_tokens": LENGTH, "eos_token_id": tokenizer.eos_token_id}
    plain = generate(limit, PROMPT)
    ids, prompt_ids = plain["IDs"], tokenizer(PROMPT)["input_ids"]
    stop = {"eos_token_id": [tokenizer.eos_token_id, ids[2]]}
    all_settings: list[dict[str, Any]] = [
        {"no_repeat_ngram_size": 1},
        {"no_repeat_ngram_size": 3},
        {"encoder_no_repeat_ngram_size": 2},
        {"encoder_repetition_penalty": 1.6},
        {"suppress_tokens": [ids[0], ids[5]]},
        {"begin_suppress_tokens": [ids[0]]},
        {"bad_words_ids": [ids[3:6], [ids[10]]]},
        {"bad_words_ids": [[prompt_ids[-1], ids[0]]]},
        {"sequence_bias": [[ids[2:4], -30.0], [[ids[9]], 2.5]], "repetition_penalty": 1.2},
        stop | {"min_new_tokens": 6},
        stop | {"min_length": len(prompt_ids) + 4},
        {"eos_token_id": [tokenizer.eos_token_id, ids[-1]], "exponential_decay_length_penalty": [2, 1.5]},
        {"forced_eos_token_id": 7},
        {"stop_strings": ["never said", tokenizer.decode(ids[6:9])[1:-1]]},
        {"stop_strings": PROMPT[-2:] + tokenizer.decode(ids[:1])},
        {"max_time": 1e-9},
        {"max_new_tokens": None, "max_length": len(prompt_ids) + 5},
    ]
    search = {"num_beams": 3, "eos_token_id": [tokenizer.eos_token_id, *tokenizer(", and the")["input_ids"][-3:-1]]}
    all_settings += [
        {"num_beams": 4},
        {"num_beams": 2, "no_repeat_ngram_size": 2, "repetition_penalty": 1.3, "forced_eos_token_id": 7},
        {"num_beams": 5, "no_repeat_ngram_size": 1, "renormalize_logits": True},
        {"num_beams": 3, "stop_strings": " the"},
        {"num_beams": 3, "max_time": 1e-9, "suppress_tokens": ids[:1]},
        search | {"min_new_tokens": 12, "length_penalty": 0.0},
        search | {"length_penalty": -1.0},
        *(search | {"length_penalty": 2.0, "early_stopping": early} for early in (True, False, "never")),
    ]
    cases = [generate(limit | settings, PROMPT) for settings in all_settings]
    cases.append(generate(limit | {"no_repeat_ngram_size": 2}, PROMPT, "config.json"))
    cases.append(generate(limit | {"forced_bos_token_id": 70, "begin_suppress_tokens": ids[:9]}, "a"))
    if unchanged := [case["Settings"] for case in cases if case["IDs"] == ids]:
        raise SystemExit(f"these change nothing, and so test nothing: {unchanged}")
    harmless = {"max_length": 3, "length_penalty": 2.0, "renormalize_logits": True, "prompt_lookup_num_tokens": 3}
    return [plain, generate(limit | harmless, PROMPT), *cases]


def distributions() -> list[dict[str, Any]]:
    logits = (torch.randn(43, generator=torch.Generator().manual_seed(0)) * 200).round() / 128
    warpers = {
        "top_h": transformers.TopHLogitsWarper,
        "top_k": transformers.TopKLogitsWarper,
        "typical_p": transformers.TypicalLogitsWarper,
        "epsilon_cutoff": transformers.EpsilonLogitsWarper,
        "eta_cutoff": transformers.EtaLogitsWarper,
    }
    cases = []
    for rules in FILTERS:
        steps = [transformers.TemperatureLogitsWarper(1.25), *(warpers[key](value) for key, value in rules.items())]
        scores = transformers.LogitsProcessorList(steps)(torch.tensor([[0]]), logits[None].clone())
        settings = {"Temperature": 1.25, "TopK": rules.get("top_k", 0), "TopP": 1, "RepetitionPenalty": 1}
        want = [round(p, 7) for p in scores[0].softmax(-1).tolist()]
        cases.append(settings | {"Rules": rules, "Logits": logits.tolist(), "Want": want})
    return cases


def write(path: str, cases: list[dict[str, Any]]) -> None:
    Path(path).write_text("[\n" + ",\n".join(json.dumps(case) for case in cases) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    write("pipeline/internal/sample/testdata/filters.json", distributions())
    write("tests/testdata/generation_config.json", generations())
