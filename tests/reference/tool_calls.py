"""Records how each family's own chat template writes a turn with thoughts and tool calls.

    python tests/reference/tool_calls.py LLAMA_CPP/models/templates

The templates stay outside this repository. Only what they render is kept.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from transformers.utils.chat_template_utils import render_jinja_template

# For each template: a few of its words, by which Wick knows the family, and the text with which it ends a turn.
TEMPLATES = {
    "Qwen-Qwen2.5-7B-Instruct": (["<tool_call>"], "<|im_end|>"),
    "Qwen-Qwen3-0.6B": (["<tool_call>", "<think>"], "<|im_end|>"),
    "Qwen3.5-4B": (["<tool_call>", "<parameter=", "<think>"], "<|im_end|>"),
    "Qwen3-Coder": (["<tool_call>", "<parameter="], "<|im_end|>"),
    "meta-llama-Llama-3.1-8B-Instruct": (["<|python_tag|>"], "<|eot_id|>"),
    "mistralai-Mistral-Nemo-Instruct-2407": (["[TOOL_CALLS]"], "</s>"),
    "Mistral-Small-3.2-24B-Instruct-2506": (["[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"], "</s>"),
    "mistralai-Ministral-3-14B-Reasoning-2512": (["[TOOL_CALLS]", "[ARGS]", "[THINK]"], "</s>"),
    "google-gemma-4-31B-it": (["<|tool_call>", "<|channel>"], "<|tool_response>"),
    "openai-gpt-oss-120b": (["<|channel|>"], "<|call|>"),
    "ibm-granite-granite-4.0": (["<tool_call>"], "<|end_of_text|>"),
    "LFM2.5-8B-A1B": (["<|tool_call_start|>", "<think>"], "<|im_end|>"),
    "LFM2.5-VL": (["<|tool_call_start|>", "<think>"], "<|im_end|>"),
}
ARGUMENTS = {
    "all": True,
    "code": "12",
    "days": -2.5,
    "none": None,
    "stops": ["a b", 1, {"by": False}],
    "to": {"city": "町", "via": []},
    "where": 'Zürich\'s "old" <town>\n  {and} C:\\z',
}
TYPES = {"all": "boolean", "days": "number", "none": "null", "stops": "array", "to": "object"}
PROPERTIES = {key: {"type": TYPES.get(key, "string"), "description": key} for key in ARGUMENTS}
TOOLS = [
    {"name": "weather", "description": "Forecasts", "parameters": {"type": "object", "properties": PROPERTIES}},
    {"name": "weather_now", "description": "Looks out", "parameters": {"type": "object", "properties": {}}},
]
CALLS = [{"name": "weather", "arguments": ARGUMENTS}, {"name": "weather_now", "arguments": {}}]
THOUGHTS = "Is 1 < 2?\n\nI could write <tool_call> or [TOOL_CALLS] here."


def render(template: str, answers: list[dict[str, Any]]) -> str:
    rendered, _ = render_jinja_template(
        [[{"role": "user", "content": "Hello"}, *answers]],
        tools=[{"type": "function", "function": tool} for tool in TOOLS],
        chat_template=template,
        add_generation_prompt=not answers,
        bos_token="<s>",
        eos_token="</s>",
        enable_thinking=True,
    )
    return str(rendered[0])


def record(folder: Path, name: str) -> dict[str, Any]:
    template, (words, end) = (folder / f"{name}.jinja").read_text(), TEMPLATES[name]
    assert all(word in template for word in words), name
    calls = CALLS[:1] if "Llama" in name or "gpt-oss" in name else CALLS  # These write one call in a turn.
    answer = {
        "role": "assistant",
        "content": "",
        "reasoning_content": THOUGHTS,
        "thinking": THOUGHTS,
        "tool_calls": [{"id": f"call0000{i}", "type": "function", "function": call} for i, call in enumerate(calls)],
    }
    prompt, whole = render(template, []), render(template, [answer])
    assert os.path.commonprefix([prompt, whole]) == prompt, name
    turn = whole[len(prompt) :].rsplit(end, 1)[0]
    thoughts = THOUGHTS if THOUGHTS in turn else ""
    return {"Words": words, "PromptEnd": prompt[-20:], "Turn": turn, "Thoughts": thoughts, "Calls": len(calls)}


def main() -> None:
    turns = {name: record(Path(sys.argv[1]), name) for name in TEMPLATES}
    text = json.dumps({"Tools": TOOLS, "Calls": CALLS, "Turns": turns}, ensure_ascii=False, indent=1)
    Path("pipeline/internal/toolcall/testdata/turns.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
