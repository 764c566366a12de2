"""Record the ids that Code Llama's tokenizer gives texts with a gap."""

import gzip
import json
import tempfile
from pathlib import Path

from tokenizer_ids import OUT
from transformers import AutoTokenizer

TEXTS = [
    "def f(x):\n    <FILL_ME>\n    return x",
    "the<FILL_ME>light",
    "  the <FILL_ME> light <s> of",
    "<FILL_ME>the",
    "the <FILL_ME>",
    "<FILL_ME>",
    "no gap",
]


def main() -> None:
    with tempfile.TemporaryDirectory() as path:
        Path(path, "tokenizer.json").write_bytes(gzip.decompress((OUT / "llama2.json.gz").read_bytes()))
        Path(path, "tokenizer_config.json").write_text('{"tokenizer_class": "CodeLlamaTokenizer"}')

        def encode(text: str, frame: bool) -> list[int]:  # afresh, since infilling leaves another normaliser behind
            return list(AutoTokenizer.from_pretrained(path)(text, add_special_tokens=frame)["input_ids"])

        cases = [{"text": text, "framed": encode(text, True), "unframed": encode(text, False)} for text in TEXTS]
    Path("tests/testdata/infilling.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
