"""Write two tiny seeded wav2vec2 checkpoints to weights/, and record what transformers makes of them and of a real one.

One has the layout of wav2vec2-base. The other has that of XLS-R, with its norms first, and a vocabulary as it is made
for fine-tuning.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import soundfile
import torch
import transformers
from safetensors.torch import save_file

CLIPS = Path("tests/testdata/whisper")
LETTERS = "ETAONIHSRD'"


def write_tiny(folder: Path, stable: bool) -> None:
    symbols = [*LETTERS, "|", "[UNK]", "[PAD]"] if stable else ["<pad>", "<s>", "</s>", "<unk>", "|", *LETTERS]
    named = {"unk_token": "[UNK]", "pad_token": "[PAD]", "do_lower_case": True} if stable else {}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as vocabulary:
        json.dump({symbol: i for i, symbol in enumerate(symbols)}, vocabulary)
        vocabulary.flush()
        tokenizer = transformers.Wav2Vec2CTCTokenizer(vocabulary.name, **named)
    config = transformers.Wav2Vec2Config(
        architectures=["Wav2Vec2ForCTC"],
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        conv_dim=[8, 8, 16, 16, 16, 16, 24],
        conv_bias=stable,
        feat_extract_norm="layer" if stable else "group",
        do_stable_layer_norm=stable,
        num_conv_pos_embeddings=9 if stable else 16,
        num_conv_pos_embedding_groups=4,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
    )
    torch.manual_seed(0)
    model = transformers.Wav2Vec2ForCTC(config).eval()
    extractor, weights = transformers.Wav2Vec2FeatureExtractor(do_normalize=not stable), model.state_dict()
    for name, weight in weights.items():
        spread = 0.1 if weight.dim() == 1 else 1.2 * weight[0].numel() ** -0.5
        weight.normal_(1.0 if name.endswith(("norm.weight", "original0")) else 0.0, spread)
    # Every symbol gets its chance, and the blank and the delimiter a better one, so that words form.
    samples, rate = soundfile.read(CLIPS / "chirps.flac", dtype="float32")
    logits = model(extractor(samples, sampling_rate=rate, return_tensors="pt").input_values).logits[0]
    weights["lm_head.bias"] -= logits.mean(0)
    weights["lm_head.bias"][[tokenizer.pad_token_id, tokenizer.word_delimiter_token_id]] += 0.6 * logits.std(0).mean()
    if not stable:  # the names that older versions of PyTorch gave a normalised weight
        for old, new in {"weight_g": "original0", "weight_v": "original1"}.items():
            conv = "wav2vec2.encoder.pos_conv_embed.conv."
            weights[conv + old] = weights.pop(f"{conv}parametrizations.weight.{new}")

    folder.mkdir(exist_ok=True)
    save_file({name: weight.half() for name, weight in weights.items()}, folder / "model.safetensors", {"format": "pt"})
    config.to_json_file(folder / "config.json")
    tokenizer.save_pretrained(folder)
    extractor.save_pretrained(folder)


def hear(name: str, clip: str) -> dict[str, Any]:
    model = transformers.Wav2Vec2ForCTC.from_pretrained(name, dtype=torch.float32)
    processor = transformers.Wav2Vec2Processor.from_pretrained(name)
    samples, rate = soundfile.read(CLIPS / clip, dtype="float32")
    logits = model(processor(audio=samples, sampling_rate=rate, return_tensors="pt").input_values).logits[0]
    decoded = processor.tokenizer.decode(logits.argmax(-1), output_word_offsets=True)
    frames = [[int(word["start_offset"]), int(word["end_offset"])] for word in decoded.word_offsets]
    first = model(torch.from_numpy(samples[None, :8000])).logits  # of samples as they are
    rounded = first.flatten().double().round(decimals=6).tolist()
    return {"clip": clip, "words": decoded.text.split(), "frames": frames, "logits": rounded}


if __name__ == "__main__":
    with torch.no_grad():
        write_tiny(Path("weights/tiny-wav2vec2"), stable=False)
        write_tiny(Path("weights/tiny-wav2vec2-stable"), stable=True)
        heard = {name: hear(f"weights/{name}", "chirps.flac") for name in ["tiny-wav2vec2", "tiny-wav2vec2-stable"]}
        heard["wav2vec2-base-960h"] = hear("facebook/wav2vec2-base-960h", "en.mp3")
        Path("tests/testdata/wav2vec2.json").write_text(json.dumps(heard, separators=(",", ":")) + "\n")
