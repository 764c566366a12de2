"""Records which characters Hugging Face tokenizers puts in each class, by trying every one.

Its stages use several versions of Unicode, from 8 to 17, so no one version's tables give its ids.
"""

from collections.abc import Callable
from itertools import chain, groupby
from pathlib import Path

from tokenizers import Regex, normalizers, pre_tokenizers

PLANES_IN_USE = [range(0xD800), range(0xE000, 0x40000), range(0xE0000, 0x110000)]


def deleted_by(normalizer: normalizers.Normalizer) -> Callable[[str], bool]:
    return lambda c: normalizer.normalize_str(c) == ""


def splits_into(splitter: pre_tokenizers.PreTokenizer, count: int) -> Callable[[str], bool]:
    return lambda c: len(splitter.pre_tokenize_str(f"a{c}a")) == count


def normalizable(c: str, form: normalizers.Normalizer = normalizers.NFKD()) -> bool:  # noqa: B008
    """Reports whether c decomposes, or changes places with the last or the first of all combining marks."""
    return form.normalize_str(f"\u0345{c}\u0334") != f"\u0345{c}\u0334"


CLASSES = {
    "control": deleted_by(normalizers.BertNormalizer(True, False, False, False)),
    "accent": deleted_by(normalizers.BertNormalizer(False, False, True, False)),
    "mark": deleted_by(normalizers.StripAccents()),
    "letter": deleted_by(normalizers.Replace(Regex(r"\p{L}"), "")),
    "number": deleted_by(normalizers.Replace(Regex(r"\p{N}"), "")),
    "digit": splits_into(pre_tokenizers.Digits(True), 3),
    "punctuation": splits_into(pre_tokenizers.BertPreTokenizer(), 3),
    "word": splits_into(pre_tokenizers.Whitespace(), 1),
    "normalizable": normalizable,
}


def main() -> None:
    lines = ["# Written by tests/reference/tokenizer_classes.py. Each class is the first and last code points of runs."]
    for name, contains in CLASSES.items():
        members = [point for point in chain(*PLANES_IN_USE) if contains(chr(point))]
        runs = ([point for _, point in run] for _, run in groupby(enumerate(members), lambda m: m[1] - m[0]))
        lines.append(name + "".join(f" {run[0]:X} {run[-1]:X}" for run in runs))
    Path("tokenizer/classes.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
