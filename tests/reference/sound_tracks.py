"""Write audio/testdata/tracks: AAC and Opus in each container, by ffmpeg, with the samples that ffmpeg reads back."""

import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from sound_files import KEPT, RATE, run, stereo

OUT = Path("audio/testdata/tracks")
FFMPEG = "ffmpeg -v error -y"
VIDEO = "-f lavfi -i testsrc=s=32x32:r=10:d=0.4"
AAC, OPUS = "-c:a aac -aac_pns 0 -b:a 48k", "-c:a libopus -b:a 40k"  # Each decoder would substitute its own noise.
FRAGMENTS = "-frag_duration 100000 -movflags"
TRACKS = {
    "memo.m4a": f"{AAC} -ac 1 -ar 44100",
    "first.m4a": f"{AAC} -movflags faststart",
    "film.mp4": f"{VIDEO} {AAC} -c:v mpeg4",
    "film.mov": f"{VIDEO} {AAC} -c:v mpeg4 -ar 22050",
    "fragments.mp4": f"{AAC} {FRAGMENTS} empty_moov+default_base_moof",
    "film-fragments.mp4": f"{VIDEO} {AAC} -c:v mpeg4 {FRAGMENTS} omit_tfhd_offset",
    "bare.aac": f"{AAC} -ar 16000 -write_id3v2 1",
    "film.mkv": f"{VIDEO} {AAC} -c:v mpeg4",
    "voice.opus": "-c:a libopus -ac 1 -b:a 12k -application voip -frame_duration 60 -page_duration 100000",
    "hybrid.opus": "-c:a libopus -ac 1 -b:a 24k -application voip",
    "film.ogv": f"{VIDEO} {OPUS} -c:v libtheora",
    "browser.webm": f"{OPUS} -live 1 -cluster_time_limit 100",
    "film.webm": f"{VIDEO} {OPUS} -c:v libvpx",
    "narrow.webm": f"{OPUS} -ar 16000",
    "opus.mp4": OPUS,
}


def decoded(path: Path) -> dict[str, object]:
    decoder = "-c:a libopus" if "libopus" in TRACKS.get(path.name, "") else ""
    with tempfile.NamedTemporaryFile(suffix=".wav") as wav:
        run(f"{FFMPEG} {decoder} -i {path} -vn -c:a pcm_f32le {wav.name}")
        samples, rate = soundfile.read(wav.name, always_2d=True)
    step = len(samples) // KEPT
    kept = list(np.round(samples.mean(1)[::step], 6))
    return {"codec": "opus" if decoder else "aac", "rate": rate, "length": len(samples), "step": step, "samples": kept}


def main() -> None:
    OUT.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(suffix=".wav") as source:
        soundfile.write(source.name, stereo(0.41), RATE)
        for name, options in TRACKS.items():
            run(f"{FFMPEG} -i {source.name} {options} -fflags bitexact {OUT / name}")
    run(f"{FFMPEG} -ss 0.2 -i {OUT / 'memo.m4a'} -c copy -fflags bitexact {OUT / 'trimmed.m4a'}")
    files = {name: decoded(OUT / name) for name in [*TRACKS, "trimmed.m4a"]}
    (OUT / "decoded.json").write_text(json.dumps(files, separators=(",", ":")))


if __name__ == "__main__":
    main()
