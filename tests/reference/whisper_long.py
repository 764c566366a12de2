"""Record what transformers makes of long and of repetitive speech, by greedy decoding of one window after another.

tests/whisper_long_test.go has espeak-ng say the same texts, so that no sound needs to be stored.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import torch
import transformers

RATE = 16_000
SUBJECTS = "teacher doctor farmer driver student captain soldier engineer".split()
DEEDS = [
    "opened the broken window",
    "carried a heavy blanket",
    "cleaned the wooden table",
    "found a small computer",
    "dropped a green bottle",
]
SETTINGS = [
    "on Monday morning",
    "after the long meeting",
    "before the rain started",
    "during the summer holiday",
    "behind the old church",
    "at the end of the street",
    "while the children were sleeping",
]
VARIED = [f"The {SUBJECTS[i % 8]} {DEEDS[i % 5]} {SETTINGS[i % 7]}." for i in range(82)]
DAYS = ["Monday", "Friday", "Sunday"]
ALIKE = [f"The {SUBJECTS[i % 8]} {DEEDS[0]} on {DAYS[i % 3]} morning." for i in range(12)]
MESSAGE = ["Thank you for calling.", "Please stay on the line.", "We will answer your call as soon as we can."] * 5
CASES = [
    ("five minutes", "openai/whisper-tiny", VARIED),
    ("five minutes", "openai/whisper-base", VARIED),
    ("sentences that differ in two words", "openai/whisper-tiny", ALIKE),
    ("one message five times", "openai/whisper-base", MESSAGE),
]


def transcribe(name: str, text: str) -> str:
    speech = subprocess.check_output(["espeak-ng", "-v", "en-us", "-s", "150", "--stdout", text])
    samples = subprocess.check_output(f"ffmpeg -v error -i - -ar {RATE} -f f32le -".split(), input=speech)
    processor = transformers.WhisperProcessor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
    whole = {"truncation": False, "padding": "longest", "return_attention_mask": True}
    inputs = processor(np.frombuffer(samples, np.float32).copy(), sampling_rate=RATE, return_tensors="pt", **whole)
    tokens = model.generate(**inputs, return_timestamps=True)
    return str(processor.decode(tokens[0], skip_special_tokens=True))


if __name__ == "__main__":
    recorded = [
        {"name": name, "model": model, "said": said, "heard": transcribe(model, " ".join(said))}
        for name, model, said in CASES
    ]
    Path("tests/testdata/whisper/long.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")
