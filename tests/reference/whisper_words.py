"""Write seeded checkpoints like large-v3-turbo and distil-whisper, and record transformers' words and beams.

Run whisper.py first, for the sounds and weights/tiny-whisper.
"""

import json
import random
from pathlib import Path
from typing import Any

import soundfile
import tokenizers
import torch
import transformers
from transformers.models.whisper import tokenization_whisper
from whisper import OUT, RATE, SECONDS, TINY, load, save, seeded_weights, write_json

TURBO, DISTIL = Path("weights/tiny-whisper-turbo"), Path("weights/tiny-distil-whisper")
# Words, marks and the halves of characters, as byte-level BPE writes them: 中, 文, 。 and the two pieces of 字.
PIECES = 'Ġthe Ġcat Ġsat Ġon Ġa Ġ Ġ" Ġ( ing s \'s - , . ? " ) ä¸Ń æĸĩ ãĢĤ åŃ Ĺ'.split()


def write_layout(folder: Path, seed: int, languages: list[str], sizes: dict[str, Any], keys: dict[str, Any]) -> None:
    """The tokens come in the published order, and the timestamps are in the tokenizer, as they are from large-v3 on."""
    tasks = "translate transcribe startoflm startofprev nospeech notimestamps".split()
    special = ["endoftext", "startoftranscript", *languages, *tasks]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({piece: i for i, piece in enumerate(PIECES)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in special])
    tokenizer.add_tokens([f"<|{step / 50:.2f}|>" for step in range(50 * SECONDS + 1)])
    ids = {name: tokenizer.token_to_id(f"<|{name}|>") for name in special}
    ends = {f"{name}_token_id": ids["endoftext"] for name in ["bos", "eos", "pad"]}
    ends |= {"decoder_start_token_id": ids["startoftranscript"], "begin_suppress_tokens": [5, ids["endoftext"]]}

    shape = {"d_model": 32, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "max_target_positions": 48}
    shape |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4, "max_source_positions": 50 * SECONDS}
    config = transformers.WhisperConfig(vocab_size=tokenizer.get_vocab_size(), **shape, **sizes, **ends)
    weights = seeded_weights(config, tokenizer, seed)
    weights["model.decoder.layer_norm.weight"][::2] *= -1  # or the tied head would echo each token
    weights["model.decoder.embed_tokens.weight"][ids["notimestamps"] + 1 :] *= 0.3  # for segments of several words
    save(folder, config, tokenizer, weights)
    generation = ends | {
        "max_initial_timestamp_index": 50,
        "max_length": 48,
        "no_timestamps_token_id": ids["notimestamps"],
        "prev_sot_token_id": ids["startofprev"],
        "return_timestamps": False,
        "suppress_tokens": list(range(ids["startoftranscript"], ids["notimestamps"])),
        "forced_decoder_ids": [[1, ids["notimestamps"]]],
    }
    if keys["is_multilingual"]:
        generation["forced_decoder_ids"] = [[1, None], [2, ids["transcribe"]]]
        generation["lang_to_id"] = {f"<|{code}|>": ids[code] for code in languages}
        generation["task_to_id"] = {task: ids[task] for task in tasks[:2]}
    write_json(folder / "generation_config.json", generation | keys)


def write_layouts() -> None:
    languages = list(tokenization_whisper.LANGUAGES)  # The last is Cantonese, which came with large-v3.
    turbo = {"num_mel_bins": 128, "encoder_layers": 5, "decoder_layers": 4}
    write_layout(TURBO, 2, languages, turbo, {"is_multilingual": True, "alignment_heads": [[2, 1], [3, 0], [3, 2]]})
    distil = {"num_mel_bins": 80, "encoder_layers": 4, "decoder_layers": 2, "median_filter_width": 3}
    write_layout(DISTIL, 6, languages[:-1], distil, {"is_multilingual": False})


def words_of(tokenizer: Any, tokens: list[int], ends: list[float], probs: list[float], language: str) -> list[Any]:
    """Return the words of one segment, whose tokens start with a timestamp."""
    places = [i for i, token in enumerate(tokens) if token < tokenizer.eos_token_id]
    name = tokenization_whisper.LANGUAGES[language]
    texts, _, groups = tokenization_whisper._combine_tokens_into_words(tokenizer, [tokens[i] for i in places], name)
    return [
        {
            "text": text,
            "start": round(ends[places[group[0]] - 1], 2),
            "end": round(ends[places[group[-1]]], 2),
            "probability": round(sum(probs[places[i]] for i in group) / len(group), 5),
        }
        for text, group in zip(texts, groups, strict=True)
    ]


def record(name: str | Path, clip: str, language: str = "", **keys: Any) -> dict[str, Any]:
    """Return the whole segments with text of one pass over a clip. The keys go in generation_config.json."""
    model, extractor = load(name)
    model.set_attn_implementation("eager")
    settings, config = model.generation_config, model.config
    if not hasattr(settings, "alignment_heads"):  # transformers has no default; this is OpenAI's
        layers = range(config.decoder_layers // 2, config.decoder_layers)
        settings.alignment_heads = [[layer, head] for layer in layers for head in range(config.decoder_attention_heads)]
    settings.update(**keys)
    samples, _ = soundfile.read(OUT / clip, dtype="float32")
    inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
    task = {"language": language or None, "task": "transcribe"} if settings.is_multilingual else {}
    wanted = {"return_timestamps": True, "return_token_timestamps": True, "force_unique_generate_call": True}
    output = model.generate(**inputs, **task, **wanted, num_beams=keys.get("num_beams", 1))
    sequence, prompt = output["sequences"][0].tolist(), 3 if task else 1
    heard = "en" if not task else next(k for k, v in settings.lang_to_id.items() if v == sequence[1])[2:-2]

    # A token's probability is among those that the rules allow.
    logits = model(inputs.input_features, decoder_input_ids=output["sequences"]).logits
    rules = [
        transformers.SuppressTokensLogitsProcessor(settings.suppress_tokens),
        transformers.WhisperTimeStampLogitsProcessor(settings, prompt),
    ]
    allowed = transformers.LogitsProcessorList(rules)
    probs = [0.0] + [
        float(allowed(output["sequences"][:, :i], logits[:, i - 1]).softmax(-1)[0, sequence[i]])
        for i in range(1, len(sequence))
    ]

    path = Path(name, "tokenizer.json")
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name) if not path.exists() else seeded_tokenizer(path)
    times = [i for i, token in enumerate(sequence) if token > settings.no_timestamps_token_id]
    ends, segments = output["token_timestamps"][0].tolist(), []
    whole = list(zip(times[::2], times[1::2], strict=False))
    for first, last in whole or [(times[0], len(sequence) - 1)]:  # A loop may never close its segment.
        part = slice(first, last + 1)
        words = words_of(tokenizer, sequence[part], ends[part], probs[part], heard)
        if any(word["text"].strip() for word in words):
            segments.append({"ids": sequence[part], "words": words})
    return {"model": str(name), "clip": clip, "language": language, "keys": keys, "heard": heard, "segments": segments}


def seeded_tokenizer(path: Path) -> Any:
    vocab = json.loads(path.read_text())["model"]["vocab"]
    return transformers.WhisperTokenizer(vocab=vocab | {"<|endoftext|>": len(vocab)}, merges=[])


def record_seeded() -> None:
    chirps = "chirps.flac"
    cases = [
        record(TINY, chirps),
        record(TINY, chirps, "de", num_beams=4),
        record(TURBO, chirps),
        record(TURBO, chirps, "en"),
        record(TURBO, chirps, "yue"),
        record(TURBO, chirps, "en", num_beams=3),
        record(DISTIL, chirps),
        record(DISTIL, chirps, num_beams=5, length_penalty=0.0, early_stopping=True),
        record(DISTIL, chirps, num_beams=5),
    ]
    write_json(OUT / "words.json", cases)


def record_groupings() -> None:
    """Record the words of random tokens, which have more marks and halves of characters than any model writes."""
    tokenizer, choices, cases = seeded_tokenizer(TURBO / "tokenizer.json"), random.Random(0), []
    whole = len(PIECES) - 2
    units = [[i] for i in range(whole)] + [[whole, whole + 1]] * 3
    for language in ["english", "chinese"] * 30:
        ids = [token for unit in choices.choices(units, k=8) for token in unit]
        words = tokenization_whisper._combine_tokens_into_words(tokenizer, ids, language)[0]
        cases.append({"ids": ids, "spaced": language == "english", "words": words})
    write_json(OUT / "groupings.json", cases)


def record_real() -> None:
    clips = ["en.mp3", "de.mp3", "es.mp3"]
    cases = [record(f"openai/whisper-{size}", clip) for size in ["tiny", "base"] for clip in clips]
    cases += [record("openai/whisper-tiny", clip, num_beams=5) for clip in clips]
    write_json(OUT / "words_real.json", cases)


if __name__ == "__main__":
    with torch.no_grad():
        write_layouts()
        record_seeded()
        record_groupings()
        record_real()
