"""Record llama.cpp's ids under each of its pre-tokenizers, and the tokens at which it ends a generation.

LLAMA_CPP names a checkout of llama.cpp, which is read for the names. The vocabularies are trained on the one text,
without splitting it, so that moving almost any boundary between words changes the ids.
"""

import json
import os
import re
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
from transformers.convert_slow_tokenizer import bytes_to_unicode

OUT = Path("loader/internal/llamacpp/testdata/vocabularies.json")
# llama.cpp skips NFC, and tells capitals from small letters only in ASCII, so the text depends on neither.
TEXT = (
    "Hello, World! I'M sure they'VE said it's camelCaseHTML in Türkiye'de.\n\n  12 3456789 in  2024;\tx=(y+1)/2...\r\n"
    " a1234b ²٣٤ Café привет 你好，世界。ひらがな 한국어 ไทย ㄅㄆ“”नमस्ते می\u200cخواهم"
    " [\u200cx <\u200cy 🙂 #tag $5 `q` a_b\n/ "
    "<sentinel:12> IMGIMGABZ!!\n/c?\n\n/ --\n\n     seven       spaces \n \n end  "
)
MARKED = {"gemma4", "granite-embed-multi-311m", "sarvam-moe", "domyn-small", "mmbert"}
PLAIN = {"soprano", "whitespace"}
CONTROL = ["<unk>", "<s>", "<stop>"]

Metadata = dict[str, Any]


def train(symbols: list[str], model: str, whole: list[str], extra: list[str]) -> Metadata:
    """Merge until eight symbols remain. The whole words are tokens that no merge reaches."""
    tokens, merges = dict.fromkeys(extra + symbols), []
    while len(symbols) > 8:
        pairs = Counter(pair for pair in pairwise(symbols) if " " not in "".join(pair))
        if not pairs:
            break
        left, right = min(pairs, key=lambda pair: (-pairs[pair], len("".join(pair))))
        merges.append(f"{left} {right}")
        tokens[left + right] = None
        merged: list[str] = []
        for symbol in symbols:
            if merged and (merged[-1], symbol) == (left, right):
                merged[-1] += symbol
            else:
                merged.append(symbol)
        symbols = merged
    listed = CONTROL + list(tokens | dict.fromkeys(whole))
    types = [2, 3, 3] + [6 if token.startswith("<0x") else 1 for token in listed[3:]]
    return {"model": model, "tokens": listed, "token_type": types, "merges": merges}


def vocabularies() -> dict[str, Metadata]:
    alphabet = bytes_to_unicode()
    marked = TEXT.replace(" ", "▁").replace("🙂", "")
    pieces = CONTROL + ["▁", "▁a", "a", "e", "é", "\u0301"]
    return {
        "bytes": train([alphabet[b] for b in TEXT.encode()], "gpt2", ["Ġsaid", "Ġseven", "Ġspaces"], []),
        "marked": train(list(marked), "gpt2", [], [f"<0x{b:02X}>" for b in [*"🙂".encode()]]),
        "plain": train(list(TEXT.lower().replace("🙂", "")), "gpt2", [], list("HWIMVECTLGABZ")),
        "unigram": {"model": "t5", "tokens": pieces, "token_type": [2, 3, 3] + [1] * 6, "scores": [-1.0] * 9},
    }


def run(metadata: Metadata, text: str) -> tuple[list[int], list[int]]:
    with tempfile.NamedTemporaryFile(suffix=".gguf") as file:
        writer = gguf.GGUFWriter(file.name, "llama")
        for key, value in metadata.items():
            add = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string, list: writer.add_array}
            add[type(value)](f"tokenizer.ggml.{key}", value)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
        params = llama_cpp.llama_model_default_params()
        params.vocab_only = True
        model = llama_cpp.llama_model_load_from_file(file.name.encode(), params)
    vocab, data = llama_cpp.llama_model_get_vocab(model), text.encode()
    ids = (llama_cpp.llama_token * 4096)()
    count = llama_cpp.llama_tokenize(vocab, data, len(data), ids, len(ids), True, True)
    stops = [i for i in range(len(metadata["tokens"])) if llama_cpp.llama_vocab_is_eog(vocab, i)]
    llama_cpp.llama_model_free(model)
    return ids[:count], stops


def stop_cases(source: str) -> list[Metadata]:
    """Each spelling that llama.cpp looks for, and the sets of them that change each other's meaning."""
    spellings = sorted(set(re.findall(r't\.first == "(.*?)"', source)))
    groups = [[spelling] for spelling in spellings] + [
        ["<|end|>", "<|return|>", "<|call|>"],
        ["<|end|>", "<|calls|>", "<|flush|>"],
        ["<|end|>", "<|call|>"],
        ["</s>", "<|tool_response>"],
    ]
    cases: list[Metadata] = [{"tokens": CONTROL + group, "pre": "gpt-2"} for group in groups]
    cases.append({"tokens": [*CONTROL, "<|user|>", "<|observation|>"], "pre": "flint"})
    cases.append(
        {"tokens": [*CONTROL, "<|fim_pad|>", "a", "b"], "pre": "gpt-2", "fim_pad_token_id": 4, "eom_token_id": 5}
    )
    return cases


def main() -> None:
    source = (Path(os.environ["LLAMA_CPP"]) / "src/llama-vocab.cpp").read_text()
    known, cases = vocabularies(), []
    for name in sorted(set(re.findall(r'tokenizer_pre == "(.*?)"', source))):
        kind = "marked" if name in MARKED else "plain" if name in PLAIN else "bytes"
        cases.append((kind, {"pre": name} | ({"model": name} if name in {"whitespace", "gemma4"} else {})))
    cases += [
        ("marked", {"pre": "sarvam-moe", "metaspace.prepend_scheme": "first"}),
        ("plain", {"model": "whitespace", "pre": "whitespace", "normalizer.lowercase": True}),
        ("bytes", {"pre": "llama-bpe", "add_bos_token": False, "add_eos_token": True, "add_space_prefix": True}),
    ]
    for flag in (False, True):
        cases.append(("unigram", {"add_space_prefix": True, "remove_extra_whitespaces": flag, "normalizer.nfc": flag}))

    special = {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    texts = dict.fromkeys(known, TEXT) | {"unigram": "a  e\u0301 a "}
    groups: dict[str, Metadata] = {}
    for kind, changes in cases:
        ids = " ".join(map(str, run(known[kind] | special | changes, texts[kind])[0]))
        groups.setdefault(kind + ids, {"vocabulary": kind, "changes": [], "ids": ids})["changes"].append(changes)
    base = special | {"model": "gpt2", "merges": ["a b"]}
    stops = [{"metadata": case, "stops": run(base | case, "")[1]} for case in stop_cases(source)]

    def lines(items: list[Any]) -> str:
        return "[\n" + ",\n".join(json.dumps(item, ensure_ascii=False) for item in items) + "\n]"

    described = [{"name": kind, "text": texts[kind], "metadata": known[kind] | special} for kind in known]
    OUT.write_text(
        f'{{"vocabularies": {lines(described)},\n"cases": {lines(list(groups.values()))},\n"stops": {lines(stops)}}}\n'
    )


if __name__ == "__main__":
    main()
