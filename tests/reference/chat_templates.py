"""Records how transformers renders conversations with the templates in tokenizer/testdata/templates."""

import json
from pathlib import Path
from typing import Any

from transformers.utils.chat_template_utils import render_jinja_template

TESTDATA = Path("tokenizer/testdata")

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
SYSTEM = {"Role": "system", "Content": "Be brief."}
USER = {"Role": "user", "Content": " Is it {{ warm }} in <Zürich>?\u3000\n"}
ANSWER = {"Role": "assistant", "Content": "<think>\nHm.\n</think>\n\n\u00a0Yes, it's 20 °C. "}
CALLS = [
    {"ID": "call00001", "Name": "weather", "Arguments": {"where": 'Zürich\'s "old" town', "days": 2.0, "all": [True]}},
    {"ID": "call00002", "Name": "clock", "Arguments": {}},
]
RESULTS = [
    {"Role": "tool", "Content": '{"c": 20}', "ToolCallID": "call00001", "Name": "weather"},
    {"Role": "tool", "Content": "noon", "ToolCallID": "call00002", "Name": "clock"},
]

# Cases are written with the field names of Go's Message and ChatOptions.
CASES: list[dict[str, Any]] = [
    {"Messages": [USER]},
    {"Messages": [SYSTEM, USER, ANSWER, USER]},
    {"Messages": [USER, ANSWER], "NoGenerationPrompt": True},
    {"Messages": [USER, USER]},
    {"Messages": [SYSTEM, USER], "Variables": {"enable_thinking": False}},
    {"Messages": [USER, ANSWER | {"Reasoning": "Let me see."}, USER], "Variables": {"enable_thinking": True}},
    {"Messages": [USER], "Tools": [WEATHER, CLOCK]},
    {
        "Messages": [SYSTEM, USER, {"Role": "assistant", "Content": "", "ToolCalls": CALLS[:1]}, RESULTS[0]],
        "Tools": [WEATHER],
    },
    {
        "Messages": [USER, {"Role": "assistant", "Content": "Wait.", "ToolCalls": CALLS}, *RESULTS, ANSWER, USER],
        "Tools": [WEATHER, CLOCK],
    },
]


def message(fields: dict[str, Any]) -> dict[str, Any]:
    calls = [
        {"id": call["ID"], "type": "function", "function": {"name": call["Name"], "arguments": call["Arguments"]}}
        for call in fields.get("ToolCalls", [])
    ]
    optional = {
        "reasoning_content": fields.get("Reasoning"),
        "tool_calls": calls,
        "tool_call_id": fields.get("ToolCallID"),
        "name": fields.get("Name"),
    }
    return {"role": fields["Role"], "content": fields["Content"]} | {k: v for k, v in optional.items() if v}


def render(template: str, case: dict[str, Any]) -> dict[str, str]:
    try:
        rendered, _ = render_jinja_template(
            [[message(fields) for fields in case["Messages"]]],
            tools=[{"type": "function", "function": tool} for tool in case.get("Tools", [])] or None,
            chat_template=template,
            add_generation_prompt=not case.get("NoGenerationPrompt"),
            bos_token="<s>",
            eos_token="</s>",
            **case.get("Variables", {}),
        )
    except Exception as error:
        return {"Error": str(error)}
    return {"Text": rendered[0]}


def main() -> None:
    rendered = {
        path.name: [render(path.read_text(), case) for case in CASES]
        for path in sorted((TESTDATA / "templates").glob("*.jinja"))
    }
    text = json.dumps({"Cases": CASES, "Rendered": rendered}, ensure_ascii=False, indent=1)
    (TESTDATA / "conversations.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
