"""Records what AutoTokenizer makes of folders with side files and with the files that came before tokenizer.json.

The folders are put together from the tiny tokenizers of tokenizer_ids.py and from SentencePiece models trained here.
Published models are recorded as they are, and again without their tokenizer.json. Arguments choose among these
three groups: folders, published, older.
"""

import gzip
import io
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizer_ids import OUT, PAIR_LENGTH, digests, places, write_compressed
from tokenizer_texts import SENTENCES, texts
from transformers import AutoTokenizer, TokenizersBackend

# A folder maps each file's name to its JSON, or to the name of a compressed file in OUT.
Folder = dict[str, Any]

PUBLISHED = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "openai/whisper-tiny",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
]
OLDER_FILES = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": ["vocab.json", "merges.txt"],
    "openai-community/gpt2": ["vocab.json", "merges.txt"],
    "openai/whisper-tiny": ["vocab.json", "merges.txt"],
    "FacebookAI/roberta-base": ["vocab.json", "merges.txt"],
    "FacebookAI/xlm-roberta-base": ["sentencepiece.bpe.model"],
    "google-t5/t5-small": ["spiece.model"],
    "sentence-transformers/all-mpnet-base-v2": ["vocab.txt"],
}
SIDE_FILES = ["config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]
# These join the seeded texts, so that each token that a folder adds is met.
OWN_TEXTS = [
    "a <new> b<new>  <NEW> <Other> <other>x <img> <sound> <sep> <tool> renamed",
    " <s> a </s> b<mask> c <mask>  [MASK] <s>NOTUSED <extra_id_0> <FILL_ME ▁<PRE> <|notimestamps|>",
    "``it'' ' s , do n ' t we 're ? I 'm . ' a ' b",
    "\t a<sep>the<sep> the  ",
]
COUNT = 400


def train_sentencepiece(name: str, **settings: Any) -> None:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES * 2 + SENTENCES[:3] * 8),
        model_writer=model,
        character_coverage=0.98,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **settings,
    )
    (OUT / f"{name}.gz").write_bytes(gzip.compress(model.getvalue(), mtime=0))


def write_older_files() -> None:
    def model(name: str) -> Any:
        return json.loads(gzip.decompress((OUT / f"{name}.json.gz").read_bytes()))["model"]

    roberta, bert = model("roberta"), model("bert")
    write_compressed("vocab.json.gz", json.dumps(roberta["vocab"], ensure_ascii=False))
    write_compressed("merges.txt.gz", "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in roberta["merges"]))
    write_compressed("vocab.txt.gz", "".join(f"{token}\n" for token in [*bert["vocab"], "the", "last"]))
    llama = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "byte_fallback": True}
    train_sentencepiece("bpe.model", model_type="bpe", vocab_size=800, **llama)
    symbols = {"user_defined_symbols": ["<sep>", "\n", "▁▁"], "control_symbols": ["<tool>"]}
    train_sentencepiece("symbols.model", model_type="bpe", vocab_size=800, add_dummy_prefix=False, **llama, **symbols)
    rules = Path("rules.tsv")  # the model records this name
    rules.write_text("9\t20\nA\t20\nA0\t20\nFB01\t66 69\nFF21\t41\n65 301\tE9\n200B\t\n")
    train_sentencepiece("unigram.model", vocab_size=500, normalization_rule_tsv=rules, user_defined_symbols=["<sep>"])
    rules.unlink()


def folder(files: Folder, model_type: str, kind: str = "", /, **settings: Any) -> Folder:
    named = {"tokenizer_class": kind} if kind else {}
    return {"config.json": {"model_type": model_type}, "tokenizer_config.json": named | settings} | files


def tiny(name: str) -> Folder:
    return {"tokenizer.json": f"{name}.json.gz"}


def token(content: str, **flags: bool) -> dict[str, Any]:
    return {"content": content} | flags


def class_folders() -> dict[str, Folder]:
    bert, roberta, llama, unigram = tiny("bert"), tiny("roberta"), tiny("llama2"), tiny("unigram")
    fast, clean = "PreTrainedTokenizerFast", {"clean_up_tokenization_spaces": True}
    forced = {"clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output": True}
    prompt = ["<|startoftranscript|>", "<|en|>", "<|zh|>", "<|translate|>", "<|transcribe|>", "<|notimestamps|>"]
    return {
        "do_lower_case": folder(bert, "bert", "BertTokenizer", do_lower_case=False),
        "do_lower_case by model type": folder(bert, "distilbert", do_lower_case=False, strip_accents=True),
        "do_lower_case without a class": folder(bert, "bert", fast, do_lower_case=False),
        "strip_accents": folder(bert, "bert", "DistilBertTokenizerFast", strip_accents=False),
        "tokenize_chinese_chars": folder(bert, "bert", tokenize_chinese_chars=False),
        "cls_token": folder(bert, "bert", cls_token="<new>", unk_token="[PAD]"),
        "mpnet": folder(bert, "mpnet", "MPNetTokenizer"),
        "add_prefix_space off": folder(roberta, "roberta", "RobertaTokenizer", add_prefix_space=False),
        "add_prefix_space on": folder(tiny("qwen"), "gpt2", add_prefix_space=True),
        "add_prefix_space without a class": folder(tiny("qwen"), "llama", fast, add_prefix_space=True),
        "add_prefix_space in qwen": folder(tiny("qwen"), "qwen3", add_prefix_space=True),
        "add_prefix_space in llama": folder(llama, "llama", "LlamaTokenizer", add_prefix_space=False),
        "add_prefix_space in xlm-roberta": folder(unigram, "xlm-roberta", add_prefix_space=False),
        "legacy on": folder(llama, "llama", "LlamaTokenizerFast", legacy=True),
        "legacy off": folder(llama, "llama", "LlamaTokenizer"),
        "add_eos_token beside tokenizer.json": folder(llama, "llama", add_bos_token=False, add_eos_token=True),
        "mistral has no class": folder(llama, "mistral", "LlamaTokenizer", add_prefix_space=False),
        "phi3 has no class": folder(tiny("phi3"), "phi3", "LlamaTokenizer"),
        "qwen2 has its own class": folder(roberta, "qwen2", fast, eos_token="<mask>"),
        "llama that is byte-level": folder(tiny("llama3"), "llama", "LlamaTokenizer"),
        "an unknown class": folder(roberta, "roberta", "NovelTokenizer"),
        "a class in config.json": bert | {"config.json": {"model_type": "llama", "tokenizer_class": "BertTokenizer"}},
        "gemma": folder(tiny("gemma"), "gemma3_text"),
        "code llama": folder(llama, "llama", "CodeLlamaTokenizer", fill_token=None),
        "camembert": folder(unigram, "camembert"),
        "neox": folder(roberta, "gpt_neox", add_prefix_space=True),
        "cohere": folder(roberta, "cohere2"),
        "qwen3_5": folder(tiny("qwen"), "qwen3_5", "Qwen2Tokenizer"),
        "deberta": folder(roberta, "deberta"),
        "deberta-v2": folder(unigram, "deberta-v2", unk_token="<unk>", add_prefix_space=False),
        "unk_id": folder(unigram, "deberta-v2", unk_id=3),
        "albert": folder(unigram, "bert", "AlbertTokenizer", cls_token="<s>", sep_token="</s>"),
        "codegen": folder(tiny("qwen"), "phi", "CodeGenTokenizer", add_prefix_space=True),
        "longformer": folder(roberta, "roberta", "LongformerTokenizer", add_prefix_space=False),
        "t5": folder(unigram, "t5", extra_ids=3),
        "whisper": folder(roberta, "whisper", extra_special_tokens=prompt, language="Mandarin", task="translate"),
        "predict_timestamps": folder(roberta, "whisper", extra_special_tokens=prompt, predict_timestamps=True),
        "split_special_tokens": folder(tiny("qwen"), "llama", split_special_tokens=True),
        "truncation_side": folder(bert, "bert", truncation_side="left"),
        "clean up": folder(bert, "bert", **clean),
        "clean up unigram": folder(unigram, "xlm-roberta", **clean),
        "no clean up for BPE": folder(roberta, "roberta", **clean),
        "forced clean up": folder(roberta, "roberta", **clean, **forced),
        "fast_tokenizer_files": folder(
            bert | {"tokenizer.4.0.0.json": "qwen.json.gz"},
            "llama",
            fast_tokenizer_files=["tokenizer.4.0.0.json", "tokenizer.9.0.0.json"],
        ),
    }


def added_token_folders() -> dict[str, Folder]:
    listed = {
        "2000": token("<Other>", lstrip=True, rstrip=True),
        "1000": token("<new>", special=True),
        "1": token("<mask>", rstrip=True, normalized=False),
    }
    older = {
        "added_tokens.json": {"<Other>": 1001, "<new>": 1000, "<img>": 1002},
        "special_tokens_map.json": {
            "pad_token": "<new>",
            "mask_token": token("<sep>", lstrip=True),
            "additional_special_tokens": ["<tool>"],
        },
    }
    typed = {"__type": "AddedToken"}
    cases: dict[str, tuple[Folder, dict[str, Any]]] = {
        "added_tokens_decoder": ({}, {"added_tokens_decoder": listed, "pad_token": "<Other>"}),
        "older side files": (older, {"pad_token": "<sound>"}),
        "older side files outranked": (older, {"added_tokens_decoder": {}}),
        "additional_special_tokens": (older, {"additional_special_tokens": ["<sound>", "<img>", "the"]}),
        "extra_special_tokens": ({}, {"extra_special_tokens": ["<img>"], "additional_special_tokens": ["<sound>"]}),
        "named tokens": (
            {},
            {
                "extra_special_tokens": {"picture": "<img>"},
                "sound_token": "<sound>",
                "tool_token": typed | token("<tool>", lstrip=True),
                "pad_token": typed | token("<new>", normalized=True),
                "bos_token": "<sep>",
            },
        ),
    }
    bases = {"bert": "bert", "roberta": "llama", "mistral": "mistral"}
    return {
        f"{case} in {name}": folder(tiny(name) | files, model_type, "", **settings)
        for case, (files, settings) in cases.items()
        for name, model_type in bases.items()
    }


def older_file_folders() -> dict[str, Folder]:
    pair = {"vocab.json": "vocab.json.gz", "merges.txt": "merges.txt.gz"}
    bpe, symbols, unigram = ({"tokenizer.model": f"{name}.model.gz"} for name in ["bpe", "symbols", "unigram"])
    fairseq = {"sentencepiece.bpe.model": "unigram.model.gz"}
    added = {"added_tokens.json": {"<new>": 5000}}
    renamed = {"300": token("renamed"), "900": token("<new>", normalized=True)}
    return {
        "vocab.txt": folder({"vocab.txt": "vocab.txt.gz"} | added, "bert", tokenize_chinese_chars=False),
        "merges.txt of gpt2": folder(pair, "gpt2"),
        "merges.txt with add_bos_token": folder(pair, "llama", "GPT2Tokenizer", add_bos_token=True, bos_token="<s>"),
        "merges.txt of roberta": folder(pair | added, "roberta", add_prefix_space=True),
        "merges.txt of qwen2": folder(pair, "qwen2", added_tokens_decoder={"600": token("<new>")}),
        "tokenizer.model of llama": folder(bpe | added, "llama", "LlamaTokenizer", add_bos_token=True),
        "tokenizer.model with legacy": folder(bpe, "llama", "LlamaTokenizer", legacy=True, add_eos_token=True),
        "tokenizer.model with symbols": folder(symbols, "llama", "LlamaTokenizer"),
        "tokenizer.model with others": folder(symbols, "llama", "LlamaTokenizer", additional_special_tokens=["<new>"]),
        "tokenizer.model of code llama": folder(bpe, "llama", "CodeLlamaTokenizer", fill_token=None),
        "tokenizer.model of gemma": folder(symbols, "gemma3_text", "GemmaTokenizer", add_bos_token=True),
        "tokenizer.model of mistral": folder(bpe, "mistral", "LlamaTokenizer", add_bos_token=True, legacy=False),
        "tokenizer.model of phi3": folder(bpe, "phi3", "LlamaTokenizer", added_tokens_decoder=renamed),
        "tokenizer.model with symbols and no class": folder(symbols, "llama"),
        "tokenizer.model of unigrams": folder(unigram, "llama"),
        "tokenizer.model of unigrams without legacy": folder(unigram, "llama", legacy=False),
        "sentencepiece.bpe.model of xlm-roberta": folder(fairseq, "xlm-roberta"),
        "sentencepiece.bpe.model of camembert": folder(fairseq, "camembert"),
        "tokenizer.model of unigrams in llama": folder(unigram, "llama", "LlamaTokenizer"),
        "tokenizer.model in xlm-roberta": folder(bpe, "xlm-roberta"),
        "spm.model of deberta-v2": folder(
            {"spm.model": "unigram.model.gz"}, "deberta-v2", unk_token="<unk>", do_lower_case=True, split_by_punct=True
        ),
        "spiece.model of albert": folder(
            {"spiece.model": "unigram.model.gz"}, "albert", cls_token="<s>", sep_token="</s>", keep_accents=True
        ),
        "spiece.model of t5": folder({"spiece.model": "unigram.model.gz"}, "t5", extra_ids=4),
    }


def record(source: str, corpus: list[str]) -> dict[str, Any]:
    def numbers(values: list[int]) -> str:
        return "[" + " ".join(map(str, values)) + "]"

    def decode(rows: list[list[int]], skip: bool) -> list[str]:  # Whisper's own decode drops timestamps
        return [str(TokenizersBackend.decode(tokenizer, row, skip_special_tokens=skip)) for row in rows]

    tokenizer = AutoTokenizer.from_pretrained(source)
    encoded = tokenizer(corpus)
    ids, count = encoded["input_ids"], len(corpus) // 10
    pairs = tokenizer(
        corpus[:count], corpus[count : 2 * count], truncation=True, max_length=PAIR_LENGTH, return_token_type_ids=True
    )
    segmented = zip(pairs["input_ids"], pairs["token_type_ids"], strict=True)
    return {
        "ids": digests([numbers(row) for row in ids]),
        "decoded": digests(decode(ids, skip=False)),
        "pairs": digests([numbers(row) + numbers(segments) for row, segments in segmented]),
        "offsets": digests([places(*pair) for pair in zip(corpus, encoded.encodings, strict=True)]),
        "plain": decode(ids[:1], skip=True)[0],
        "special": tokenizer.special_tokens_map,
    }


def record_folder(files: Folder, corpus: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as path:
        for name, contents in files.items():
            stored = isinstance(contents, str)
            data = gzip.decompress((OUT / contents).read_bytes()) if stored else json.dumps(contents).encode()
            Path(path, name).write_bytes(data)
        return {"files": files} | record(path, corpus)


def record_older_files(model: str, corpus: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as path:
        for name in SIDE_FILES + OLDER_FILES[model]:
            try:
                Path(path, name).symlink_to(hf_hub_download(model, name))
            except EntryNotFoundError:
                continue
        return record(path, corpus)


def record_folders(corpus: list[str]) -> dict[str, Any]:
    write_older_files()
    folders = class_folders() | added_token_folders() | older_file_folders()
    return {name: record_folder(files, corpus) for name, files in folders.items()}


def record_published(corpus: list[str]) -> dict[str, Any]:
    return {model: record(model, corpus) for model in PUBLISHED}


def record_older(corpus: list[str]) -> dict[str, Any]:
    return {model: record_older_files(model, corpus) for model in OLDER_FILES}


def main() -> None:
    groups = {"folders": record_folders, "published": record_published, "older": record_older}
    corpus = OWN_TEXTS + texts(10_000)[:COUNT]
    for group in sys.argv[1:] or groups:
        results = {"texts": OWN_TEXTS, "count": COUNT, "tokenizers": groups[group](corpus)}
        write_compressed(f"{group}.json.gz", json.dumps(results, indent=1, ensure_ascii=False))


if __name__ == "__main__":
    main()
