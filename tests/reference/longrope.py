"""Record the greedy tokens of a Phi-3 whose answer outgrows its original context, and of a prompt that is past it."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

ORIGINAL = 100


@torch.no_grad()
def answer(model: Any, prompt: list[int]) -> dict[str, Any]:
    """Compute each token from the whole sequence, which is what emptying the cache at the boundary stands for."""
    ids, log_probs = list(prompt), []
    for _ in range(16):
        row = model(torch.tensor([ids]), use_cache=False).logits[0, -1].log_softmax(-1)
        ids.append(int(row.argmax()))
        log_probs.append(round(float(row.max()), 6))
    return {"PromptIDs": prompt, "IDs": ids[len(prompt) :], "LogProbs": log_probs}


def main() -> None:
    config = transformers.AutoConfig.from_pretrained("weights/tiny-phi3", original_max_position_embeddings=ORIGINAL)
    config.rope_parameters["original_max_position_embeddings"] = ORIGINAL
    model = transformers.AutoModelForCausalLM.from_pretrained("weights/tiny-phi3", config=config, dtype=torch.float32)
    ids = torch.randint(3, 300, (30,), generator=torch.Generator().manual_seed(0)).repeat(5).tolist()
    cases = [answer(model, ids[:length]) for length in [ORIGINAL - 7, 150, ORIGINAL, ORIGINAL + 1, 70]]
    Path("tests/testdata/longrope.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


if __name__ == "__main__":
    main()
