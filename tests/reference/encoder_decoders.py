"""Write a seeded checkpoint of each encoder-decoder to weights/, and record what transformers generates in float32.

With the argument "real", record the published models instead. Otherwise LLAMA_CPP names a checkout of llama.cpp, whose
converter makes the GGUF files.
"""

import importlib
import io
import json
import os
import shutil
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers

Settings = dict[str, Any]

OUT = Path("tests/testdata/encoder_decoders")
WEIGHTS = Path("weights")
ENGLISH = (
    "The town's library reopened on Monday after two years of repairs. A flood had ruined its lower floor, and with it "
    "some nine thousand books. Volunteers dried and cleaned another four thousand by hand, working on weekends in a "
    "borrowed school hall. The council paid for most of the work, which cost three million pounds, and a local "
    "brewery gave the rest. The new building keeps its rare maps on the top floor, and has a wall along the river. "
    "More than eight hundred people came on the first day, and many of them stayed to watch the children's choir. "
    "The head librarian said that opening hours would be longer from the spring, if enough staff could be found."
)
GERMAN = "Die Bücherei der Stadt öffnete am Montag wieder. Über achthundert Menschen kamen, und viele hörten den Chor."

T5: Settings = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_heads": 4, "num_layers": 2, "decoder_start_token_id": 0}
BART: Settings = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 1, "max_position_embeddings": 512}
BART |= {"encoder_attention_heads": 2, "decoder_attention_heads": 4, "encoder_ffn_dim": 64, "decoder_ffn_dim": 32}
SEARCH: Settings = {"num_beams": 4, "length_penalty": 2.0, "early_stopping": True, "no_repeat_ngram_size": 3}
SUMMARIES = SEARCH | {"min_length": 9, "max_length": 30, "forced_bos_token_id": 0, "forced_eos_token_id": 2}


def train(text: str, size: int, **ids: int) -> bytes:
    model = io.BytesIO()
    options = {"vocab_size": size, "hard_vocab_limit": False, "normalization_rule_name": "identity", "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text.split(". ")), model_writer=model, **options, **ids
    )
    return model.getvalue()


def t5_tokenizer(folder: Path) -> Settings:
    (folder / "spiece.model").write_bytes(train(ENGLISH, 120, pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "T5Tokenizer", "extra_ids": 4}\n')
    return {"vocab_size": 128}


def bart_tokenizer(folder: Path) -> Settings:
    shutil.copy(WEIGHTS / "tiny-roberta/tokenizer.json", folder)
    return {"vocab_size": json.loads((WEIGHTS / "tiny-roberta/config.json").read_text())["vocab_size"]}


def marian_tokenizer(folder: Path) -> Settings:
    """As in the published models, the vocabulary has both languages' pieces, but not every one."""
    pieces: set[str] = set()
    for name, text, size in [("source", ENGLISH, 120), ("target", GERMAN, 50)]:
        (folder / f"{name}.spm").write_bytes(train(text, size))
        model = sentencepiece.SentencePieceProcessor(model_file=str(folder / f"{name}.spm"))
        pieces |= {model.id_to_piece(i) for i in range(3, len(model)) if i % 17}
    tokens = ["</s>", "<unk>", *sorted(pieces), ">>deu<<", "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "tokenizer_config.json").write_text('{"source_lang": "en", "target_lang": "de"}\n')
    return {"vocab_size": len(tokens), "pad_token_id": len(tokens) - 1, "decoder_start_token_id": len(tokens) - 1}


def write_checkpoint(name: str, model_type: str, write_tokenizer: Any, settings: Settings, defaults: Settings) -> None:
    """Give every weight a size at which it matters, and the stop token a chance."""
    torch.manual_seed(zlib.crc32(name.encode()))
    folder = WEIGHTS / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    config = transformers.AutoConfig.for_model(model_type, **settings, **write_tokenizer(folder))
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if settings.get("tie_word_embeddings") is False:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for key, weight in model.named_parameters():
        if "relative_attention" in key:
            weight.normal_(0, 1.5)
        elif weight.dim() == 1:
            weight.normal_(0 if key.endswith("bias") else 1, 0.2)
        elif weight.requires_grad:
            weight.normal_(0, (0.5 if key.endswith(".q.weight") else 2) / weight.shape[-1] ** 0.5)
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(0, 0.3)[0, config.eos_token_id] = 3.5
    if model_type == "marian":
        defaults |= {"bad_words_ids": [[config.pad_token_id]]}
    model.generation_config.update(**defaults)
    model.bfloat16().save_pretrained(folder)


def convert(name: str) -> None:
    conversion = importlib.import_module("conversion")
    config = json.loads((WEIGHTS / name / "config.json").read_text())
    converter = conversion.get_model_class(config["architectures"][0])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(WEIGHTS / name, Path(scratch) / name))
        bf16 = importlib.import_module("gguf").LlamaFileType.MOSTLY_BF16
        converter(folder, bf16, OUT / f"{name}.gguf", eager=True, model_name=name).write()


def generate(name: str, prompts: list[str], requests: list[Settings]) -> list[Settings]:
    """Return a case for each prompt and request, whose answers are the best first."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    cases = []
    for prompt in prompts:
        inputs = tokenizer(prompt, return_tensors="pt")
        for request in requests:
            answers = []
            for start, *ids in model.generate(**inputs, **request).tolist():
                end = model.generation_config.eos_token_id
                ids = ids[: ids.index(end) + 1] if end in ids else ids
                logits = model(**inputs, decoder_input_ids=torch.tensor([[start, *ids[:-1]]])).logits[0]
                log_probs = [round(p, 5) for p in logits.log_softmax(-1)[range(len(ids)), ids].tolist()]
                text = tokenizer.decode(ids, skip_special_tokens=True)
                answers.append({"IDs": ids, "LogProbs": log_probs, "Text": text})
            case = {"Model": name, "Prompt": prompt, "PromptIDs": inputs.input_ids[0].tolist()}
            cases.append(case | {"Request": request, "Answers": answers})
    return cases


def seeded() -> list[Settings]:
    sys.path[:0] = [os.environ["LLAMA_CPP"], os.environ["LLAMA_CPP"] + "/gguf-py"]
    gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    marian = {"activation_function": "swish", "scale_embedding": True}
    write_checkpoint("tiny-t5", "t5", t5_tokenizer, T5 | {"num_decoder_layers": 1}, {})
    write_checkpoint("tiny-flan-t5", "t5", t5_tokenizer, T5 | gated, {})
    unusual = {"relative_attention_num_buckets": 12, "relative_attention_max_distance": 20}
    write_checkpoint("tiny-mt5", "mt5", t5_tokenizer, T5 | gated | unusual | {"num_layers": 1}, {})
    write_checkpoint("tiny-bart", "bart", bart_tokenizer, BART, SUMMARIES)
    translations = {"num_beams": 4, "max_length": 24, "renormalize_logits": True}
    write_checkpoint("tiny-marian", "marian", marian_tokenizer, BART | marian, translations)
    convert("tiny-t5")
    convert("tiny-flan-t5")

    requests: list[Settings] = [
        {"num_beams": 1, "max_new_tokens": 70, "no_repeat_ngram_size": 2},
        {"num_beams": 3, "max_new_tokens": 16, "min_new_tokens": 3, "length_penalty": 0.6, "num_return_sequences": 3},
    ]
    prompts = ["The council paid for the maps.", ENGLISH]
    cases = []
    for name in ["tiny-t5", "tiny-flan-t5", "tiny-mt5"]:
        cases += generate(f"weights/{name}", prompts, requests)
    cases += generate("weights/tiny-bart", prompts, [{}, *requests])
    foreign = [">>deu<<  The  wall ", "Über die Bücherei öffnete 日本 ö</s>hall"]
    return (
        cases
        + generate("weights/tiny-marian", prompts, [{}, *requests])
        + generate("weights/tiny-marian", foreign, [{}])
    )


def real() -> list[Settings]:
    first = ". ".join(ENGLISH.split(". ")[:2]) + "."
    prompts = [f"Translate to German: {first}", f"Summarize: {ENGLISH}", "Answer step by step: why is the sky blue?"]
    requests: list[Settings] = [
        {"max_new_tokens": 48},
        {"max_new_tokens": 48, "num_beams": 4},
        SEARCH | {"max_new_tokens": 48, "min_new_tokens": 20, "num_return_sequences": 2},
    ]
    cases = generate("google/flan-t5-small", prompts, requests)
    cases += generate("google-t5/t5-small", [f"translate English to German: {first}"], requests[:2])
    return cases + generate("facebook/bart-large-cnn", [ENGLISH, first], [{}, {"num_beams": 1}])


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    OUT.mkdir(exist_ok=True)
    kind, record = ("real", real) if sys.argv[1:] == ["real"] else ("seeded", seeded)
    (OUT / f"{kind}.json").write_text("[\n" + ",\n".join(json.dumps(case) for case in record()) + "\n]\n")
