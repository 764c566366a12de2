"""Record how each setting in the side files of weights/tiny-whisper and weights/tiny-mimi changes transformers' result.

A case maps the names of files to the keys that it sets in them.
"""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
import transformers

Edits = dict[str, dict[str, Any]]

CONFIG, GENERATION, FEATURES = "config.json", "generation_config.json", "preprocessor_config.json"
SPACE, END, FRENCH, TRANSLATE, TRANSCRIBE, FIRST_TIMESTAMP = 32, 33, 37, 38, 39, 44
LAST_TIMESTAMP = FIRST_TIMESTAMP + 200
LESS = 28  # the token "<", which the model writes most

# Without a task, transformers writes no task token, so every case has one from somewhere.
GENERATION_CASES: list[dict[str, Any]] = [
    {},
    {"language": "french"},
    {"language": "<|fr|>", "task": "translate"},
    {"task": "translate"},
    {"task": None, "forced_decoder_ids": [[1, FRENCH], [2, TRANSLATE], [3, FIRST_TIMESTAMP - 1]]},
    {"language": "de", "task": None, "forced_decoder_ids": [[1, FRENCH], [2, TRANSLATE]]},
    {"language": "fr", "lang_to_id": {"<|fr|>": 40, "<|en|>": 35}},
    {"task_to_id": {"translate": TRANSCRIBE, "transcribe": TRANSLATE}},
    {"decoder_start_token_id": 40},
    {"suppress_tokens": [LESS, *range(34, 43)]},
    {"begin_suppress_tokens": list(range(FIRST_TIMESTAMP, FIRST_TIMESTAMP + 10))},
    {"max_initial_timestamp_index": 0},
    {"max_initial_timestamp_index": None},
    {"_detect_timestamp_from_logprob": False},
    {"repetition_penalty": 1.8},
    {"no_repeat_ngram_size": 1},
    {"bad_words_ids": [[LESS, LESS]]},
    {"sequence_bias": [[[LESS, 4], 30.0]]},
    {"sequence_bias": [[[END], 30.0]], "min_new_tokens": 7},
    {"exponential_decay_length_penalty": [2, 9.0]},
    {"max_new_tokens": 5},
    {"max_length": 5},
    {"do_sample": True, "temperature": 5.0, "encoder_no_repeat_ngram_size": 1, "encoder_repetition_penalty": 3.0},
]
WHISPER_CASES: list[Edits] = [
    *({GENERATION: {"task": "transcribe"} | keys} for keys in GENERATION_CASES),
    {CONFIG: {"forced_decoder_ids": [[1, FRENCH], [2, TRANSCRIBE]]}},
    {
        CONFIG: {"forced_decoder_ids": [[1, FRENCH], [2, TRANSLATE]]},
        GENERATION: {"forced_decoder_ids": [[1, None], [2, TRANSCRIBE]]},
    },
    {CONFIG: {"scale_embedding": True, "repetition_penalty": 1.8}, GENERATION: {"task": "transcribe"}},
    {FEATURES: {"n_fft": 1024}, GENERATION: {"task": "transcribe"}},
    {FEATURES: {"padding_value": 0.9}, GENERATION: {"task": "transcribe"}},
    {
        "processor_config.json": {"feature_extractor": {"chunk_length": 4, "n_fft": 1024}},
        GENERATION: {"task": "transcribe"},
    },
]
ROPE = {"rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 64}
MIMI_CASES: list[Edits] = [
    {},
    {CONFIG: {"rope_parameters": {"rope_type": "linear", "rope_theta": 100.0, "factor": 4.0}}},
    {CONFIG: {"rope_parameters": ROPE | {"rope_type": "yarn"}}},
    {CONFIG: {"rope_parameters": ROPE | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}}},
    {FEATURES: {"sampling_rate": 2400, "chunk_length_s": 0.5, "overlap": 0.25, "padding_value": 0.1}},
]
UNUSUAL_MIMI_CASES: list[Edits] = [{}, {CONFIG: {"attention_bias": False}}]  # Its weights have those biases.


def whisper_tokens(folder: Path) -> list[int]:
    """Return the tokens of the first window's whole segments, but for those that are blank or follow the sound."""
    samples, rate = soundfile.read("tests/testdata/whisper/chirps.flac", dtype="float32")
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    features = extractor(samples[:-1600], sampling_rate=rate, return_tensors="pt").input_features
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    tokens = model.generate(features, return_timestamps=True, force_unique_generate_call=True)[0].tolist()
    times = [i for i, token in enumerate(tokens) if token >= FIRST_TIMESTAMP]
    segments = [tokens[start : end + 1] for start, end in zip(times[::2], times[1::2], strict=False)]
    segments = segments or [[token for token in tokens[times[0] :] if token != END]]
    return [token for s in segments if min(s) < SPACE and s[0] < LAST_TIMESTAMP - 5 for token in s]


def mimi_codes(folder: Path) -> list[int]:
    """Return the first codebook's codes for a chirp."""
    samples = (0.2 * np.sin(np.arange(2000) ** 2 / 9000)).astype(np.float32)
    values = torch.from_numpy(samples)[None, None]
    if (folder / FEATURES).exists():
        extractor = transformers.EncodecFeatureExtractor.from_pretrained(folder)
        values = extractor(samples, sampling_rate=2400, return_tensors="pt").input_values
    return list(transformers.MimiModel.from_pretrained(folder).encode(values).audio_codes[0, 0].tolist())


def record(model: str, edits: Edits, run: Callable[[Path], list[int]]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(f"weights/{model}", f"{temporary}/model"))
        for name, keys in edits.items():
            path = folder / name
            path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | keys))
        return {"edits": edits, "want": run(folder)}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    recorded = {
        "whisper": [record("tiny-whisper", edits, whisper_tokens) for edits in WHISPER_CASES],
        "mimi": [record("tiny-mimi", edits, mimi_codes) for edits in MIMI_CASES],
        "mimi-unusual": [record("tiny-mimi-unusual", edits, mimi_codes) for edits in UNUSUAL_MIMI_CASES],
    }
    Path("pipeline/testdata/speech_settings.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")
