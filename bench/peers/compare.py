"""Measure Wick beside its peers, taking turns, and print medians and Wick's ratio to the best peer."""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch
import works

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--infer", help="the infer binary; without it only the peers run")
    common.add_argument("--threads", type=int, default=2)
    common.add_argument("--rounds", type=int, default=3)
    common.add_argument("--json", action="store_true")
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(work: works.Work, model: str, file: str = "") -> argparse.ArgumentParser:
        sub = commands.add_parser(work.__name__, parents=[common], help=work.__doc__)
        sub.add_argument("-m", "--model", default=model)
        if file:
            sub.add_argument("--file", type=Path, required=True, help=file)
        sub.set_defaults(work=work)
        return sub

    text = command(works.text, CHAT_MODEL)
    text.add_argument("--quant", default="bf16", help="bf16, q8_0, q4_0, q4_k_m, ...")
    text.add_argument("-p", type=int, default=512, help="prompt tokens; 0 skips prefill")
    text.add_argument("-n", type=int, default=128, help="decoded tokens; 0 skips decode")
    text.add_argument("--depth", type=int, default=0)
    text.add_argument("--streams", type=int, default=1)
    command(works.start, "HuggingFaceTB/SmolLM2-1.7B-Instruct").add_argument("--quant", default="q4_k_m")
    command(works.perplexity, CHAT_MODEL, "a text").add_argument("--quant", default="bf16")
    embed = command(works.embed, "sentence-transformers/all-MiniLM-L6-v2", "a sentence a line")
    embed.add_argument("--no-onnx", action="store_true", help="for a model that has no ONNX export under Xenova/")
    command(works.transcribe, "openai/whisper-base", "up to 30 s of English")
    recording = command(works.recording, "openai/whisper-base", "English of any length")
    recording.add_argument("--batch", type=int, default=8, help="windows decoded together")
    command(works.image, "microsoft/resnet-50", "a photograph")
    command(works.see, "HuggingFaceTB/SmolVLM-256M-Instruct", "a photograph")
    command(works.codec, "kyutai/mimi", "a sound file")
    return parser.parse_args()


def measure(runners: dict[str, works.Runner], rounds: int) -> dict[str, dict[str, float]]:
    """Return each figure's median for each runner."""
    samples: dict[str, dict[str, list[float]]] = {}
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(0.3)  # Lets the last runner's threads stop spinning.
            for figure, value in run().items():
                samples.setdefault(figure, {}).setdefault(name, []).append(value)
    return {figure: {name: statistics.median(v) for name, v in row.items()} for figure, row in samples.items()}


def main() -> None:
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    table = measure(args.work(args), 1 if args.work is works.perplexity else args.rounds)
    for row in table.values():
        peers = [value for name, value in row.items() if name != "wick"]
        if "wick" in row:
            row["ratio"] = row["wick"] / max(peers)
    if args.json:
        print(json.dumps(table))
        return
    for figure, row in table.items():
        print(f"{figure}: " + ", ".join(f"{name} {value:.4g}" for name, value in row.items()))


if __name__ == "__main__":
    main()
