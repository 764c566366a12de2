"""Record transformers' sampling distributions, and what it generates and scores with tiny checkpoints."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

PROMPT = "The keeper of the lighthouse wrote in her log each night: the wind, the ships, and the oil that was left. "
SEEN = [0, 3, 3, 5, 8, 13, 21, 34]
# Temperature, top-k, top-p, min-p and repetition penalty.
SETTINGS = [
    (1.0, 0, 1.0, 0.0, 1.0),
    (0.6, 0, 1.0, 0.0, 1.0),
    (1.5, 7, 1.0, 0.0, 1.0),
    (1.0, 0, 0.7, 0.0, 1.0),
    (2.0, 0, 1.0, 0.2, 1.0),
    (1.3, 12, 0.8, 0.0, 1.0),
    (1.8, 0, 0.95, 0.15, 1.0),
    (1.2, 20, 0.9, 0.05, 1.6),
    (1.0, 0, 0.0001, 0.0, 1.0),
    (0.0001, 0, 1.0, 0.0, 1.0),
]


def distribution(logits: torch.Tensor, settings: tuple[float, int, float, float, float]) -> dict[str, Any]:
    temperature, top_k, top_p, min_p, penalty = settings
    steps = [
        transformers.RepetitionPenaltyLogitsProcessor(penalty),
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k or len(logits)),
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
    ]
    scores = transformers.LogitsProcessorList(steps)(torch.tensor([SEEN]), logits[None].clone())
    names = ["Temperature", "TopK", "TopP", "MinP", "RepetitionPenalty"]
    return {**dict(zip(names, settings, strict=True)), "Want": [round(p, 7) for p in scores[0].softmax(-1).tolist()]}


def generation(name: str) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(f"weights/{name}")
    model = transformers.AutoModelForCausalLM.from_pretrained(f"weights/{name}", dtype=torch.float32)
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": PROMPT}], add_generation_prompt=True, return_tensors="pt"
    )
    out = model.generate(
        **inputs, max_new_tokens=24, repetition_penalty=1.3, output_logits=True, return_dict_in_generate=True
    )
    prompt_ids = inputs["input_ids"][0].tolist()
    ids = out.sequences[0, len(prompt_ids) :].tolist()
    rows = [row[0].log_softmax(-1) for row in out.logits]
    text = torch.tensor(tokenizer(PROMPT * 5)["input_ids"])
    windows = text[: len(text) // 100 * 100].view(-1, 100)
    return {
        "Checkpoint": name,
        "Prompt": PROMPT,
        "PromptIDs": prompt_ids,
        "IDs": ids,
        "Text": tokenizer.decode(ids, skip_special_tokens=True),
        "LogProbs": [round(row[i].item(), 6) for row, i in zip(rows, ids, strict=True)],
        "TopIDs": rows[0].topk(5).indices.tolist(),
        "TopLogProbs": [round(p, 6) for p in rows[0].topk(5).values.tolist()],
        "Perplexity": model(windows, labels=windows).loss.exp().item(),
    }


def write(path: str, cases: list[dict[str, Any]]) -> None:
    Path(path).write_text("[\n" + ",\n".join(json.dumps(case) for case in cases) + "\n]\n", encoding="utf-8")


def main() -> None:
    logits = (torch.randn(43, generator=torch.Generator().manual_seed(0)) * 200).round() / 128
    shared = {"Logits": logits.tolist(), "Prompt": SEEN}
    write("pipeline/internal/sample/testdata/sampling.json", [shared | distribution(logits, s) for s in SETTINGS])
    write("tests/testdata/generation.json", [generation(name) for name in ["tiny-llama", "tiny-mistral", "tiny-gpt2"]])


if __name__ == "__main__":
    main()
