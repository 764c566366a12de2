"""Write a tiny seeded checkpoint of each decoder architecture to weights/, and record transformers' float32 logits.

The arguments name families, as in family_NAME.py, or single checkpoints; without any, all are recorded.
A case is a checkpoint and some changes to its config.json. Its file holds `ids`, every 40th logit of the last rows
(`logits`), and the whole of the last row (`last`).
"""

import json
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

import tokenizers
import torch
import transformers
from families import WEIGHTS, Case, Checkpoint, cases_of, ids_of, load_families
from safetensors.torch import save_file

OUT = Path("tests/testdata/decoders")
VOCAB = 320
TEXT = (
    "Why is the sky blue? The sky is blue because the air scatters the light of the sun. "
    "Hello there, user and assistant."
)


def make_tokenizer() -> transformers.PreTrainedTokenizerFast:
    """Return a byte-level BPE with fewer tokens than the models have logits, as real ones often do."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    core.pre_tokenizer, core.decoder = byte_level(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=VOCAB - 8, special_tokens=specials, initial_alphabet=byte_level.alphabet(), show_progress=False
    )
    core.train_from_iterator([TEXT], trainer)
    template = Path("tests/testdata/hermes.jinja").read_text()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>", chat_template=template)


def write_checkpoint(name: str, spec: Checkpoint) -> None:
    """Give every weight a size at which it matters: transformers' own start has unit norms and no biases."""
    torch.manual_seed(zlib.crc32(name.encode()))
    special = {"vocab_size": VOCAB, "bos_token_id": 0, "eos_token_id": 2, "pad_token_id": None}
    settings = json.loads(json.dumps(spec.config))
    text = settings.get("text_config", settings)
    text.update(special | text)
    model = getattr(transformers, spec.auto).from_config(transformers.AutoConfig.for_model(spec.model_type, **settings))
    for key, weight in model.named_parameters():
        if key.endswith("bias"):
            weight.normal_(0, 0.3)
        elif weight.dim() == 1:
            weight.normal_(spec.norm_mean, 0.3)
        else:
            inputs = weight.shape[0 if ".c_" in key else -1]  # GPT-2 stores [in, out]
            weight.normal_(0, 1.5 / inputs**0.5)
    if spec.adjust:
        spec.adjust(model)
    shutil.rmtree(WEIGHTS / name, ignore_errors=True)
    model.to(spec.dtype).save_pretrained(WEIGHTS / name, max_shard_size=spec.shard)
    make_tokenizer().save_pretrained(WEIGHTS / name)


def logits_of(folder: Path, ids: torch.Tensor, auto: str) -> torch.Tensor:
    model = getattr(transformers, auto).from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    return model(ids[None], use_cache=False).logits[0]


def record(name: str, case: Case, auto: str) -> None:
    ids = ids_of(name, case.tokens, VOCAB)
    with tempfile.TemporaryDirectory() as scratch:
        logits = logits_of(case.copy_to(Path(scratch) / "model"), ids, auto)
    if case.changes or case.removed:
        moved = (logits - logits_of(WEIGHTS / case.checkpoint, ids, auto)).abs().max()
        assert moved > 0.05, f"{name}: ignoring the changes would go unnoticed"
    kept = {"ids": ids.int(), "logits": logits[-case.rows :, ::40].clone(), "last": logits[-1].clone()}
    save_file({key: value.contiguous() for key, value in kept.items()}, OUT / f"{name}.safetensors")


@torch.no_grad()
def main() -> None:
    transformers.logging.disable_progress_bar()
    for family_name, family in load_families().items():
        specs, cases = family.CHECKPOINTS, cases_of(family)
        chosen = [name for name in specs if not sys.argv[1:] or {name, family_name} & set(sys.argv[1:])]
        for name in chosen:
            write_checkpoint(name, specs[name])
        lines = []
        for name, case in cases.items():
            if case.checkpoint in chosen:
                record(name, case, specs[case.checkpoint].auto)
            line = {"name": name, "checkpoint": case.checkpoint, "changes": case.changes, "removed": case.removed}
            if name in specs and specs[name].window is not None:
                line["window"] = specs[name].window
            if case.unwritable:
                line["unwritable"] = case.unwritable
            lines.append(json.dumps(line))
        if chosen:
            (OUT / "cases" / f"{family_name}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
