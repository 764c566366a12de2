"""Run every comparison of docs/performance.md, print its table, and draw its chart.

Each result is kept in a JSON file as it arrives, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

SIZES = {"135M": ["-p", "512", "-n", "128"], "1.7B": ["-p", "256", "-n", "24"]}
FIGURES = {
    "prefill_tps": ("prefill", "tokens/s"),
    "decode_tps": ("decode", "tokens/s"),
    "sentences_per_s": ("", "sentences/s"),
    "times_real_time": ("", "× real time"),
}
Results = dict[str, dict[str, dict[str, float]]]


@dataclass
class Row:
    work: str
    unit: str
    wick: float
    peer: str
    peer_value: float

    @property
    def ratio(self) -> float:
        return self.wick / self.peer_value


def comparisons(sentences: str, speech: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each comparison's name and its arguments to compare.py."""
    for size, lengths in SIZES.items():
        text = ["text", "-m", f"HuggingFaceTB/SmolLM2-{size}-Instruct"]
        for quant in ("bf16", "Q8_0", "Q4_K_M", "Q4_0"):
            yield f"SmolLM2-{size} {quant}", [*text, "--quant", quant.lower(), *lengths]
        decode = [*text, "--quant", "q8_0", "-p", "0", "-n"]
        if size == "135M":
            yield f"SmolLM2-{size} Q8_0, 4,096 tokens cached", [*decode, "32", "--depth", "4096"]
        yield f"SmolLM2-{size} Q8_0, eight streams", [*decode, "32" if size == "135M" else "12", "--streams", "8"]
    yield "all-MiniLM-L6-v2", ["embed", "--file", sentences]
    yield "whisper-base", ["transcribe", "--file", speech]
    yield "Mimi, encode and decode", ["codec", "--file", speech]


def rows_of(results: Results, names: list[str]) -> Iterator[Row]:
    for name in names:
        for figure, values in results[name].items():
            part, unit = FIGURES[figure]
            value, peer = max((value, peer) for peer, value in values.items() if peer not in ("wick", "ratio"))
            yield Row(f"{name}, {part}" if part else name, unit, values["wick"], peer, value)


def table(rows: list[Row]) -> str:
    lines = ["| Work | Unit | Wick | Best peer | Ratio |", "|---|---|--:|---|--:|"]
    for r in rows:
        lines.append(f"| {r.work} | {r.unit} | {r.wick:.4g} | {r.peer_value:.4g}, {r.peer} | {r.ratio:.2f} |")
    return "\n".join(lines)


def chart(rows: list[Row]) -> str:
    """Return an SVG bar for each ratio, with a line where Wick and the peer are level."""
    left, step, scale = 330, 20, 380 / max(1.0, *(r.ratio for r in rows))
    bottom = 34 + step * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 770 {bottom + 24}" font-family="sans-serif" '
        'font-size="12"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="20" font-weight="bold">Wick\'s speed as a multiple of the best peer\'s</text>',
    ]
    for i, r in enumerate(rows):
        y, width, colour = 34 + step * i, r.ratio * scale, "#e08a1e" if r.ratio >= 1 else "#999"
        parts.append(
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(r.work)}</text>'
            f'<rect x="{left}" y="{y}" width="{width:.0f}" height="{step - 5}" fill="{colour}"/>'
            f'<text x="{left + max(width, scale) + 5:.0f}" y="{y + 12}">{r.ratio:.2f}</text>'
        )
    level = f"{left + scale:.0f}"
    parts.append(f'<path d="M{level} 30V{bottom}" stroke="black" stroke-dasharray="3"/>')
    parts.append(f'<text x="{level}" y="{bottom + 14}" text-anchor="middle">level</text></svg>\n')
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--infer", required=True, help="the infer binary")
    parser.add_argument("--sentences", required=True, help="a file with a sentence a line")
    parser.add_argument("--speech", required=True, help="up to 30 s of English")
    parser.add_argument("--results", type=Path, required=True, help="the JSON file of results")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    args, passed_on = parser.parse_known_args()

    results: Results = json.loads(args.results.read_text()) if args.results.exists() else {}
    wanted = dict(comparisons(args.sentences, args.speech))
    for name, words in wanted.items():
        if name not in results:
            compare = [sys.executable, str(Path(__file__).with_name("compare.py")), *words, *passed_on]
            results[name] = json.loads(subprocess.check_output([*compare, "--json", "--infer", args.infer]))
            args.results.write_text(json.dumps(results, indent=1))
            print(name, results[name], file=sys.stderr)
    rows = list(rows_of(results, list(wanted)))
    print(table(rows))
    if args.chart:
        args.chart.write_text(chart(rows))


if __name__ == "__main__":
    main()
