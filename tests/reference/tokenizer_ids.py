"""Records what Hugging Face tokenizers makes of 10,000 texts, for published tokenizers and for tiny ones.

The tiny ones are trained here, with the stages of each family's tokenizer.json. Results are kept as digests.
"""

import gzip
import hashlib
import json
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizer_texts import SENTENCES, texts
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import decoders as dec
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

OUT = Path("tests/testdata/tokenizer")
PAIR_LENGTH = 24
PUBLISHED = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "openai-community/gpt2",
    "openai/whisper-tiny",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
]
QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BYTE_TOKENS = [f"<0x{b:02X}>" for b in range(256)]


def train(model: Any, special: list[str], added: Iterable[Any] = (), **stages: Any) -> Tokenizer:
    tokenizer = Tokenizer(model)
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    common = {"special_tokens": special, "show_progress": False}
    fallback = BYTE_TOKENS if getattr(model, "byte_fallback", False) else []
    if isinstance(model, models.Unigram):
        trainer = trainers.UnigramTrainer(vocab_size=600, unk_token="<unk>", **common)
    elif isinstance(model, models.WordPiece):
        trainer = trainers.WordPieceTrainer(vocab_size=900, **common)
    elif isinstance(stages.get("decoder"), dec.ByteLevel):
        trainer = trainers.BpeTrainer(vocab_size=600, initial_alphabet=pre.ByteLevel.alphabet(), **common)
    else:
        trainer = trainers.BpeTrainer(
            vocab_size=800, limit_alphabet=200, **common | {"special_tokens": special + fallback}
        )
    tokenizer.train_from_iterator([*SENTENCES, *SENTENCES[:3], "a    b\n\n    c"] * 2, trainer)
    file = json.loads(tokenizer.to_str())
    file["added_tokens"] = [token for token in file["added_tokens"] if token["content"] not in BYTE_TOKENS]
    tokenizer = Tokenizer.from_str(json.dumps(file))
    tokenizer.add_tokens(list(added))
    return tokenizer


def edited(tokenizer: Tokenizer, **model: Any) -> Tokenizer:
    file = json.loads(tokenizer.to_str())
    file["model"] |= {key: change(file["model"].get(key)) for key, change in model.items()}
    return Tokenizer.from_str(json.dumps(file))


def bos(token: str, index: int) -> Any:
    return processors.TemplateProcessing(f"{token} $A", f"{token} $A {token}:1 $B:1", [(token, index)])


def byte_level_families() -> dict[str, Tokenizer]:
    def split(expression: str) -> Any:
        return pre.Sequence([pre.Split(Regex(expression), "isolated"), pre.ByteLevel(False, use_regex=False)])

    llama3 = train(
        models.BPE(ignore_merges=True),
        ["<|begin_of_text|>"],
        pre_tokenizer=split(QWEN_WORDS.replace(r"|\p{N}|", r"|\p{N}{1,3}|")),
        post_processor=processors.Sequence([processors.ByteLevel(), bos("<|begin_of_text|>", 0)]),
        decoder=dec.ByteLevel(),
    )
    return {
        "qwen": train(
            models.BPE(),
            ["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
            [AddedToken("<think>", normalized=False)],
            normalizer=norm.NFC(),
            pre_tokenizer=split(QWEN_WORDS),
            decoder=dec.ByteLevel(),
        ),
        "llama3": edited(llama3, merges=lambda merges: merges[:150]),  # leaves words that only ignore_merges finds
        "roberta": train(
            models.BPE(),
            ["<s>", "<pad>", "</s>"],
            [AddedToken("<mask>", lstrip=True, special=True), AddedToken("word", single_word=True)],
            pre_tokenizer=pre.Sequence([pre.Digits(False), pre.ByteLevel(True)]),
            post_processor=processors.RobertaProcessing(("</s>", 2), ("<s>", 0)),
            decoder=dec.ByteLevel(),
        ),
    }


def sentencepiece_families() -> dict[str, Tokenizer]:
    def family(added: list[Any], strip: bool, **stages: Any) -> Tokenizer:
        steps = [dec.Replace("▁", " "), dec.ByteFallback(), dec.Fuse()] + [dec.Strip(" ", 1, 0)] * strip
        model = models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True)
        stages |= {"post_processor": bos("<s>", 1), "decoder": dec.Sequence(steps)}
        return train(model, ["<unk>", "<s>", "</s>"], added, **stages)

    legacy = norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])
    turns = [AddedToken(name, rstrip=True, special=True, normalized=False) for name in ["<|end|>", "<|user|>"]]
    runs = [AddedToken(run, normalized=False) for run in ["\n", "\n\n", "▁▁", "<start_of_turn>"]]
    return {
        "llama2": family([AddedToken("<pad>", normalized=True)], True, normalizer=legacy),
        "phi3": family(turns, True, normalizer=legacy),
        "mistral": family([], True, pre_tokenizer=pre.Metaspace(prepend_scheme="first", split=False)),
        "gemma": family(
            runs, False, normalizer=norm.Replace(" ", "▁"), pre_tokenizer=pre.Split(" ", "merged_with_previous")
        ),
    }


def other_families() -> dict[str, Tokenizer]:
    unigram = train(
        models.Unigram(),
        ["<s>", "<pad>", "</s>", "<unk>"],
        normalizer=norm.Sequence([norm.Nmt(), norm.NFKC(), norm.Replace(Regex(" {2,}"), " ")]),
        pre_tokenizer=pre.Metaspace(),
        decoder=dec.Metaspace(),
    )
    return {
        "bert": train(
            models.WordPiece(unk_token="[UNK]"),
            ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
            normalizer=norm.BertNormalizer(),
            pre_tokenizer=pre.BertPreTokenizer(),
            post_processor=processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
            decoder=dec.WordPiece(),
        ),
        "unigram": unigram,
        "unigram-bytes": edited(
            unigram, byte_fallback=lambda _: True, vocab=lambda vocab: vocab + [[b, 0.0] for b in BYTE_TOKENS]
        ),
        "classic": train(
            models.BPE(unk_token="<unk>"),
            ["<unk>"],
            [AddedToken("SEEN", normalized=True, rstrip=True)],
            normalizer=norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.Strip()]),
            pre_tokenizer=pre.Whitespace(),
        ),
        "splits": train(
            models.BPE(unk_token="<unk>", fuse_unk=True),
            ["<unk>"],
            normalizer=norm.NFD(),
            pre_tokenizer=pre.Sequence(
                [
                    pre.Split(Regex(r"[^\n]+"), "removed", invert=True),
                    pre.CharDelimiterSplit("\t"),
                    pre.Punctuation("contiguous"),
                    pre.Split(Regex(r"\s"), "merged_with_next"),
                    pre.Split("e", "merged_with_previous"),
                ]
            ),
        ),
    }


def digests(lines: list[str]) -> str:
    """Returns a digest for each thousand lines, so that a failure says where to look."""
    blocks = ("\n".join(lines[i : i + 1000]) for i in range(0, len(lines), 1000))
    return " ".join(hashlib.sha256(block.encode()).hexdigest()[:10] for block in blocks)


def places(text: str, encoding: Any) -> str:
    """Returns each token's start and end, in bytes where the library counts characters, and its word."""
    ends = [0, *accumulate(len(character.encode()) for character in text)]
    tokens = zip(encoding.offsets, encoding.word_ids, strict=True)
    return "".join(f"{ends[start]} {ends[end]} {word or 0}," for (start, end), word in tokens)


def record(tokenizer: Tokenizer, corpus: list[str]) -> dict[str, str]:
    def numbers(values: list[int]) -> str:
        return "[" + " ".join(map(str, values)) + "]"

    tokenizer.no_padding()
    tokenizer.no_truncation()
    encodings = tokenizer.encode_batch(corpus)
    ids = [encoding.ids for encoding in encodings]
    tokenizer.enable_truncation(PAIR_LENGTH)
    pairs = tokenizer.encode_batch(list(zip(corpus[:1000], corpus[1000:2000], strict=True)))
    tokenizer.no_truncation()
    return {
        "ids": digests([numbers(row) for row in ids]),
        "decoded": digests(tokenizer.decode_batch(ids, skip_special_tokens=False)),
        "offsets": digests([places(*pair) for pair in zip(corpus, encodings, strict=True)]),
        "pairs": digests([numbers(pair.ids) + numbers(pair.type_ids) for pair in pairs]),
    }


def write_compressed(name: str, text: str) -> None:
    (OUT / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def main() -> None:
    corpus = texts(10_000)
    write_compressed("texts.json.gz", json.dumps(corpus, ensure_ascii=False))
    tiny = byte_level_families() | sentencepiece_families() | other_families()
    for name, tokenizer in tiny.items():
        write_compressed(f"{name}.json.gz", tokenizer.to_str())
    published = {name: Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")) for name in PUBLISHED}
    results = {
        group: {name: record(tokenizer, corpus) for name, tokenizer in tokenizers.items()}
        for group, tokenizers in {"tiny": tiny, "published": published}.items()
    }
    (OUT / "digests.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
