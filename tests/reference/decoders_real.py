"""Record what transformers, in float32, generates greedily with published language models and weights/opticks."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

STORY = "The keeper of the lighthouse wrote in her log each night: the wind, the ships, and the oil that was left. "
PROMPTS = [
    ("HuggingFaceTB/SmolLM2-135M-Instruct", True, "Why is the sky blue?"),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", False, STORY * 6 + "Café, 東京 and 🙂 were words she never"),
    ("openai-community/gpt2", False, "In 1905, a clerk at the patent office in Bern"),
    ("ibm-granite/granite-3.1-1b-a400m-instruct", False, STORY * 2 + "One night, a storm"),
]


def record(name: str, chat: bool, prompt: str) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    if chat:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(prompt, return_tensors="pt")
    out = model.generate(**inputs, max_new_tokens=64, do_sample=False, output_logits=True, return_dict_in_generate=True)
    prompt_ids = inputs["input_ids"][0].tolist()
    ids = out.sequences[0, len(prompt_ids) :].tolist()
    assert len(ids) == 64, "choose a prompt with a longer answer"
    return {
        "model": name,
        "chat": chat,
        "prompt": prompt,
        "promptIDs": prompt_ids,
        "ids": ids,
        "text": tokenizer.decode(ids),
        "logProbs": [round(row[0].log_softmax(-1)[i].item(), 6) for row, i in zip(out.logits, ids, strict=True)],
    }


def main() -> None:
    for name, prompts in {"real": PROMPTS, "opticks": [("weights/opticks", False, "The light")]}.items():
        lines = [json.dumps(record(*prompt), ensure_ascii=False) for prompt in prompts]
        Path(f"tests/testdata/decoders/{name}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
