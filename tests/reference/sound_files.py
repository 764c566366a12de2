"""Writes small sound files to audio/testdata, with what libsndfile and transformers make of them.

The sound is synthesised here. ffmpeg, sox and flac must be on the PATH: the files are theirs, headers and all.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from transformers import WhisperFeatureExtractor

OUT = Path("audio/testdata")
RATE = 48_000
KEPT = 200  # samples recorded of each file, evenly spread

FFMPEG = {
    **{f"{c}.wav": f"-c:a pcm_{c}" for c in ["u8", "s16le", "s24le", "s32le", "f32le", "f64le", "alaw", "mulaw"]},
    "six-channels.wav": "-ac 6",
    "rf64.wav": "-rf64 always",
    "24khz.flac": "-ar 24000 -metadata_header_padding 0",
    "24bit.flac": "-sample_fmt s32 -metadata_header_padding 0",
    "mono.flac": "-ac 1 -sample_fmt s32 -metadata_header_padding 0",
}
SOX = {"big-endian.wav": "-B -b 16", "big-endian-24.wav": "-B -b 24 -t wavpcm", "8bit.flac": "-b 8"}
UNSUPPORTED = {"x.ogg": "", "x.webm": "-c:a libvorbis", "x.m4a": "-c:a alac", "x.aac": "-ac 6"}
UNSUPPORTED |= {"x.mp2": "-ar 16000 -b:a 8k", "adpcm.wav": "-c:a adpcm_ms"}


def stereo(seconds: float) -> np.ndarray:
    """Tones and noise, partly shared by the channels, with a click that makes an MP3 encoder use short blocks."""
    rng = np.random.default_rng(0)
    t = np.arange(int(seconds * RATE)) / RATE
    click = (t > 0.6 * seconds) * np.exp(-300 * abs(t - 0.6 * seconds)) * rng.uniform(-1, 1, len(t))
    shared = 0.3 * np.sin(2 * np.pi * (200 + 900 * t) * t) + 0.5 * click + 0.01 * rng.normal(size=len(t))
    return np.stack([shared + 0.05 * np.sin(2 * np.pi * 1250 * t), 0.8 * shared], axis=1)


def run(command: str) -> bytes:
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout


def with_intensity_stereo(mp3: bytes) -> bytes:
    """No encoder at hand writes intensity stereo, but a joint-stereo MPEG-1 frame stays valid with its flag set.

    MPEG-2 frames do not: mpg123, ffmpeg and minimp3 each decode those differently.
    """
    data = bytearray(mp3)
    for at in range(0, len(data), 192):
        assert data[at : at + 2] == b"\xff\xfb"
        data[at + 3] |= 0x10
    return bytes(data)


def write_files(scratch: Path) -> None:
    short, long = scratch / "short.wav", scratch / "long.wav"
    soundfile.write(short, stereo(0.03)[::6], 8000, subtype="PCM_24")
    soundfile.write(long, stereo(0.4), RATE, subtype="PCM_24")
    ffmpeg = "ffmpeg -v error -y -i"
    for name, options in (FFMPEG | UNSUPPORTED).items():
        run(f"{ffmpeg} {short} {options} {OUT / name}")
    for name, options in SOX.items():
        run(f"sox -R {short} {options} {OUT / name}")
    run(f"flac -s -f --no-padding --channel-map=none {OUT / 's32le.wav'} -o {OUT / '32bit.flac'}")
    (OUT / "piped.wav").write_bytes(run(f"{ffmpeg} {short} -f wav -"))
    (OUT / "piped-rf64.wav").write_bytes(run(f"{ffmpeg} {short} -rf64 always -f wav -"))
    (OUT / "piped.flac").write_bytes(run(f"{ffmpeg} {short} -sample_fmt s32 -metadata_header_padding 0 -f flac -"))
    for i, rate in enumerate([8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000]):
        options = ["-ac 2 -q:a 4", "-ac 1 -b:a 32k", "-ac 2 -b:a 64k"][i % 3]
        run(f"{ffmpeg} {long} -ar {rate} {options} {OUT / f'{rate}.mp3'}")
    run(f"{ffmpeg} {long} -ar 16000 -ac 1 -b:a 32k {OUT / 'mono.mp3'}")
    run(f"{ffmpeg} {long} -ar 16000 -af pan=stereo|c0=c0|c1=-1*c1 -b:a 32k {OUT / 'inverted.mp3'}")
    bare = run(f"{ffmpeg} {long} -b:a 64k -write_xing 0 -id3v2_version 0 -f mp3 -")
    (OUT / "intensity-48000.mp3").write_bytes(with_intensity_stereo(bare))


def decoded(path: Path) -> dict[str, object]:
    # libsndfile cannot read these, so files with the same samples stand in.
    twins = {"piped.flac": "24bit.flac", "piped-rf64.wav": "rf64.wav", "32bit.flac": "s32le.wav"}
    twin = twins.get(path.name, path.name)
    samples, rate = soundfile.read(OUT / twin, always_2d=True)
    if path.stem == "inverted":
        samples[:, 1] *= -1
    step = max(len(samples) // KEPT, 1)
    kept = [round(v, 7) for v in samples.mean(axis=1)[::step]]
    return {"rate": rate, "length": len(samples), "step": step, "samples": kept}


def log_mel(bins: int, length: int) -> dict[str, object]:
    samples = soundfile.read(OUT / "16000.mp3", dtype="float32")[0].mean(axis=1)
    extractor = WhisperFeatureExtractor(feature_size=bins)
    features = extractor(samples, sampling_rate=16_000, max_length=length, truncation=True).input_features[0]
    return {"bins": bins, "length": length, "features": [round(float(v), 6) for v in features.flatten()]}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch))
    files = [p for p in sorted(OUT.glob("*.*")) if p.suffix != ".json" and p.name not in UNSUPPORTED]
    (OUT / "decoded.json").write_text(json.dumps({p.name: decoded(p) for p in files}, separators=(",", ":")))
    # One is cut in mid-sound, so that its end is reflected; the other is padded with silence.
    (OUT / "logmel.json").write_text(json.dumps([log_mel(128, 1700), log_mel(80, 8000)], separators=(",", ":")))


if __name__ == "__main__":
    main()
