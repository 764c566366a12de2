"""Write a tiny seeded Whisper checkpoint to weights/, and record what transformers makes of it and of real models.

The tiny model hears windows of 4 s. The clips for the real ones are made by espeak-ng and ffmpeg.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import tokenizers
import torch
import transformers
from safetensors.torch import save_file

TINY = Path("weights/tiny-whisper")
OUT = Path("tests/testdata/whisper")
RATE = 16_000
SECONDS = 4
SPECIAL = (
    "endoftext startoftranscript en de fr translate transcribe startoflm startofprev nospeech notimestamps".split()
)
SPOKEN = {
    "en": "The weather is cold this morning. Please close the window, and bring me a cup of coffee.",
    "de": "Guten Morgen. Ich habe heute keine Zeit, aber wir sehen uns am Montag.",
    "es": "Buenos días. Mi hermano vive en una casa muy grande cerca del mar.",
}


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, separators=(",", ":"), ensure_ascii=False) + "\n")


def seeded_weights(config: Any, tokenizer: Any, seed: int) -> dict[str, torch.Tensor]:
    torch.manual_seed(seed)
    weights = transformers.WhisperForConditionalGeneration(config).state_dict()
    del weights["proj_out.weight"]
    for name, weight in weights.items():
        # Wide enough that every weight matters, and that the likeliest token stands out.
        spread = 0.1 if weight.dim() == 1 else 0.5 if "embed" in name else 1.5 * weight[0].numel() ** -0.5
        weight.normal_(1.0 if name.endswith("norm.weight") else 0.0, spread)
    first_timestamp = tokenizer.token_to_id("<|notimestamps|>") + 1
    weights["model.decoder.embed_tokens.weight"][first_timestamp:] *= 0.8  # or it would write little text
    return dict(weights)


def save(folder: Path, config: Any, tokenizer: Any, weights: dict[str, torch.Tensor]) -> None:
    folder.mkdir(exist_ok=True)
    save_file({name: weight.half() for name, weight in weights.items()}, folder / "model.safetensors", {"format": "pt"})
    config.to_json_file(folder / "config.json")
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    transformers.WhisperFeatureExtractor(config.num_mel_bins, chunk_length=SECONDS).save_pretrained(folder)


def write_tiny() -> None:
    alphabet = [*"abcdefghijklmnopqrstuvwxyz.,<>&-", "Ġ"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL])
    ids = {name: tokenizer.token_to_id(f"<|{name}|>") for name in SPECIAL}
    ends = {f"{name}_token_id": ids["endoftext"] for name in ["bos", "eos", "pad"]}
    ends["decoder_start_token_id"] = ids["startoftranscript"]

    config = transformers.WhisperConfig(
        vocab_size=tokenizer.get_vocab_size() + 50 * SECONDS + 1,
        max_source_positions=50 * SECONDS,
        max_target_positions=48,
        d_model=64,
        encoder_layers=2,
        encoder_attention_heads=2,
        encoder_ffn_dim=96,
        decoder_layers=2,
        decoder_attention_heads=4,
        decoder_ffn_dim=64,
        begin_suppress_tokens=None,
        tie_word_embeddings=True,
        **ends,
    )
    save(TINY, config, tokenizer, seeded_weights(config, tokenizer, seed=0))
    generation = ends | {
        "is_multilingual": True,
        "lang_to_id": {f"<|{code}|>": ids[code] for code in ["en", "de", "fr"]},
        "task_to_id": {task: ids[task] for task in ["translate", "transcribe"]},
        "no_timestamps_token_id": ids["notimestamps"],
        "prev_sot_token_id": ids["startofprev"],
        "suppress_tokens": [1, 7, *range(ids["startoftranscript"], ids["notimestamps"])],
        "max_initial_timestamp_index": 20,
        "max_length": 48,
    }
    write_json(TINY / "generation_config.json", generation)


def load(name: str | Path) -> tuple[Any, Any]:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
    return model, transformers.WhisperFeatureExtractor.from_pretrained(name)


def features_of(extractor: Any, clip: str) -> torch.Tensor:
    samples, _ = soundfile.read(OUT / clip, dtype="float32")
    return extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features


def greedy(model: Any, features: torch.Tensor, language: str | None, task: str, **more: Any) -> dict[str, Any]:
    """Return the tokens of one pass over one window, from the first timestamp to just before the end token."""
    settings = model.generation_config
    tokens = model.generate(
        features, language=language, task=task, return_timestamps=True, force_unique_generate_call=True, **more
    )[0].tolist()
    start = tokens.index(settings.decoder_start_token_id)
    heard = next(code for code, token in settings.lang_to_id.items() if token == tokens[start + 1])
    written = [token for token in tokens[start + 3 :] if token != settings.eos_token_id]
    return {"language": language or "", "translate": task == "translate", "heard": heard[2:-2], "tokens": written}


def record_tiny() -> None:
    t = np.arange(SECONDS * RATE) / RATE
    chirps = 0.5 * np.sin(2 * np.pi * (100 + 150 * t) * t) * np.sin(2 * np.pi * 1.5 * t) ** 2
    soundfile.write(OUT / "chirps.flac", chirps, RATE, subtype="PCM_S8")
    model, extractor = load(TINY)
    features, start = features_of(extractor, "chirps.flac"), model.config.decoder_start_token_id
    ids = [start, start + 1, start + 5, 50, 3, 4, 32, 9, 120, 120, 8, 19]
    output = model(features, decoder_input_ids=torch.tensor([ids]))
    prompt = [2, 0, 19]
    prompt_ids = torch.tensor([model.generation_config.prev_sot_token_id, *prompt])
    cases = [
        greedy(model, features, None, "transcribe"),
        greedy(model, features, "de", "transcribe"),
        greedy(model, features, "fr", "translate"),
        greedy(model, features, "en", "transcribe", prompt_ids=prompt_ids) | {"prompt": prompt},
    ]
    rounded = {
        "encoded": output.encoder_last_hidden_state.flatten()[::13].double().round(decimals=6).tolist(),
        "logits": output.logits.flatten().double().round(decimals=6).tolist(),
    }
    write_json(OUT / "tiny.json", {"ids": ids, "greedy": cases} | rounded)


def record_real() -> None:
    for language, text in SPOKEN.items():
        speech = subprocess.check_output(["espeak-ng", "-v", language, "-s", "140", "--stdout", text])
        convert = f"ffmpeg -v error -y -i - -ar {RATE} -b:a 32k {OUT / language}.mp3"
        subprocess.run(convert.split(), input=speech, check=True)
    cases = [("en", "en", "transcribe"), ("de", None, "transcribe"), ("es", "es", "translate")]
    recorded = {}
    for name in ["openai/whisper-tiny", "openai/whisper-base"]:
        model, extractor = load(name)
        recorded[name] = [
            {"clip": f"{clip}.mp3"} | greedy(model, features_of(extractor, f"{clip}.mp3"), language, task)
            for clip, language, task in cases
        ]
    write_json(OUT / "real.json", recorded)


if __name__ == "__main__":
    with torch.no_grad():
        write_tiny()
        record_tiny()
        record_real()
