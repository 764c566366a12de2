"""Records how transformers renders conversations with the templates in FOLDER/templates.

    python tests/reference/chat_templates.py [FOLDER]

The default is tokenizer/testdata. To test another folder's templates, name it in WICK_TEST_TEMPLATES.
"""

import json
import sys
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

WEATHER = {
    "name": "weather",
    "description": 'Today\'s weather <in> a "city" & more: é',
    "parameters": {
        "type": "object",
        "properties": {
            "where": {"type": "string", "description": "The city,\nor 町"},
            "days": {"type": "number", "description": "How far ahead", "minimum": 1.0, "multipleOf": 1e-05},
            "unit": {"type": "string", "description": "Scale", "enum": ["c", "f"], "default": None},
        },
        "required": ["where"],
        "additionalProperties": False,
    },
}
CLOCK = {"name": "clock", "description": "The time", "parameters": {"type": "object", "properties": {}}}
ROUTE = {
    "name": "route",
    "description": "Plans a trip",
    "parameters": {
        "type": "object",
        "properties": {
            "stops": {"type": "array", "description": "In order", "items": {"type": "string"}},
            "fares": {"type": "object", "description": "By stop", "additionalProperties": {"type": "integer"}},
        },
        "required": ["stops"],
    },
}
NOTE = {
    "name": "note",
    "description": "Keeps a note",
    "parameters": {"type": "object", "properties": {"text": {"type": ["string", "null"], "description": "If any"}}},
}
SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": " Is it {{ warm }} in <Zürich>?\u3000\n"}
ANSWER = {"role": "assistant", "content": "<think>\nHm.\n</think>\n\n\u00a0Yes, it's 20 °C. "}
CALLS = [
    {"id": "call00001", "name": "weather", "arguments": {"where": 'Zürich\'s "old" town', "days": 2.0, "all": [True]}},
    {"id": "call00002", "name": "clock", "arguments": {}},
]
CUT_OFF = {"id": "call00001", "name": "weather", "arguments": '{"where": "Zü'}
RESULTS = [
    {"role": "tool", "content": '{"c": 20}', "tool_call_id": "call00001", "name": "weather"},
    {"role": "tool", "content": "noon", "tool_call_id": "call00002", "name": "clock"},
]

# Cases are written as Go decodes a Message and ChatOptions from JSON.
CASES: list[dict[str, Any]] = [
    {"Messages": [USER]},
    {"Messages": [SYSTEM, USER, ANSWER, USER]},
    {"Messages": [USER, ANSWER], "NoGenerationPrompt": True},
    {"Messages": [USER, USER]},
    {"Messages": [SYSTEM, USER], "Variables": {"enable_thinking": False}},
    {"Messages": [USER, ANSWER | {"reasoning_content": "Let me see."}, USER], "Variables": {"enable_thinking": True}},
    {"Messages": [USER], "Tools": [WEATHER, CLOCK]},
    {
        "Messages": [SYSTEM, USER, {"role": "assistant", "content": "", "tool_calls": CALLS[:1]}, RESULTS[0]],
        "Tools": [WEATHER],
    },
    {
        "Messages": [USER, {"role": "assistant", "content": "Wait.", "tool_calls": CALLS}, *RESULTS, ANSWER, USER],
        "Tools": [WEATHER, CLOCK],
    },
    {"Messages": [USER], "Tools": [ROUTE]},
    {"Messages": [USER], "Tools": [{"name": "bare"}]},
    {
        "Messages": [USER, {"role": "assistant", "content": "", "tool_calls": [CUT_OFF]}, RESULTS[0]],
        "Tools": [WEATHER],
    },
    {"Messages": [USER], "Tools": [NOTE]},
    {"Messages": [USER, {"role": "assistant", "content": "It is "}], "ContinueFinalMessage": True},
]


def message(fields: dict[str, Any]) -> dict[str, Any]:
    calls = [
        {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
        for call in fields.get("tool_calls", [])
    ]
    return fields | {"tool_calls": calls} if calls else fields


def render(template: str, case: dict[str, Any]) -> dict[str, str | bool]:
    try:
        rendered, _ = render_jinja_template(
            [[message(fields) for fields in case["Messages"]]],
            tools=[{"type": "function", "function": tool} for tool in case.get("Tools", [])] or None,
            chat_template=template,
            add_generation_prompt=not (case.get("NoGenerationPrompt") or case.get("ContinueFinalMessage")),
            continue_final_message=case.get("ContinueFinalMessage", False),
            bos_token="<s>",
            eos_token="</s>",
            **case.get("Variables", {}),
        )
    except Exception as error:
        return {"Error": str(error), "Raised": type(error) is TemplateError}
    return {"Text": rendered[0]}


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "tokenizer/testdata")
    rendered = {
        path.name: [render(path.read_text(), case) for case in CASES]
        for path in sorted((folder / "templates").glob("*.jinja"))
    }
    text = json.dumps({"Cases": CASES, "Rendered": rendered}, ensure_ascii=False, indent=1)
    (folder / "conversations.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
