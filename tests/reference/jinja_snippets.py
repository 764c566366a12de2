"""Records what Jinja2, as transformers configures it, makes of small templates.

To add a case, append a line with only its "Template" to the file, and run this.
"""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import render_jinja_template

TESTDATA = Path("tokenizer/internal/jinja/testdata")


def record(template: str) -> dict[str, str]:
    variables = json.loads((TESTDATA / "variables.json").read_text())
    try:
        rendered, _ = render_jinja_template([[]], chat_template=template, **variables)
    except Exception as error:
        return {"Template": template, "Error": str(error)}
    return {"Template": template, "Text": rendered[0]}


def main() -> None:
    path = TESTDATA / "snippets.jsonl"
    with path.open() as lines:
        results = [record(json.loads(line)["Template"]) for line in lines]
    path.write_text("".join(json.dumps(result, ensure_ascii=False) + "\n" for result in results))


if __name__ == "__main__":
    main()
