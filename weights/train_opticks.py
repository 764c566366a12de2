"""Train weights/opticks, a Llama of 1.6 million parameters, on Newton's Opticks (1730, public domain).

The text is the transcription that ships with Go. Run from the repository's root, with the packages in
bench/peers/requirements.txt; it takes about ten minutes on two cores.
"""

import re
import subprocess
from pathlib import Path

import tokenizers
import torch
import transformers

OUT = Path("weights/opticks")
END = "<|endoftext|>"
VOCABULARY, CONTEXT = 1024, 256
STEPS, BATCH, LEARNING_RATE = 1400, 8, 3e-3
DROPOUT = 0.1  # The book is short enough to learn by heart.


def paragraphs() -> list[str]:
    """Return the book's prose, without headings, tables, the transcribers' italics or references to figures."""
    root = subprocess.run(["go", "env", "GOROOT"], check=True, capture_output=True, text=True).stdout.strip()
    book = Path(root, "src/testdata/Isaac.Newton-Opticks.txt").read_text(encoding="utf-8")
    book = re.sub(r" ?\[[^\]]*\]|_", "", book)
    blocks = [" ".join(block.split()) for block in book.split("\n\n")]
    return [block for block in blocks if len(block) > 150 and "|" not in block and "--" not in block]


def train_tokenizer(texts: list[str]) -> transformers.PreTrainedTokenizerFast:
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    # With a space before every text, a prompt's first word is the same token as in the middle of a sentence.
    core.pre_tokenizer, core.decoder = byte_level(add_prefix_space=True), tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=VOCABULARY, special_tokens=[END], initial_alphabet=byte_level.alphabet(), show_progress=False
    )
    core.train_from_iterator(texts, trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token=END, model_max_length=CONTEXT)


def new_model() -> transformers.LlamaForCausalLM:
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=192,
        intermediate_size=448,
        num_hidden_layers=4,
        num_attention_heads=6,
        num_key_value_heads=2,
        max_position_embeddings=CONTEXT,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=0,
    )
    model = transformers.LlamaForCausalLM(config)
    for name, module in model.named_modules():
        if name.endswith(("embed_tokens", "o_proj", "down_proj")):
            module.register_forward_hook(lambda m, _, y: torch.nn.functional.dropout(y, DROPOUT, m.training))
    return model


def train(model: transformers.LlamaForCausalLM, ids: torch.Tensor, held_out: torch.Tensor) -> None:
    matrices, gains = ([p for p in model.parameters() if p.dim() == rank] for rank in (2, 1))
    groups = [{"params": matrices, "weight_decay": 0.3}, {"params": gains, "weight_decay": 0.0}]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, betas=(0.9, 0.98))
    schedule = transformers.get_cosine_schedule_with_warmup(optimizer, 60, STEPS)
    windows, unseen = ids.unfold(0, CONTEXT, 1), held_out.unfold(0, CONTEXT, CONTEXT)
    for step in range(1, STEPS + 1):
        batch = windows[torch.randint(len(windows), (BATCH,))]
        loss = model.train()(batch, labels=batch).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 200 == 0:
            with torch.no_grad():
                print(f"step {step}: loss {loss:.2f}, held out {model.eval()(unseen, labels=unseen).loss:.2f}")


def main() -> None:
    torch.manual_seed(1704)
    texts = paragraphs()
    tokenizer = train_tokenizer(texts)

    def joined(part: list[str]) -> torch.Tensor:
        return torch.tensor(tokenizer.backend_tokenizer.encode(END.join(part)).ids)

    model = new_model()
    train(model, joined([text for i, text in enumerate(texts) if i % 25]), joined(texts[::25]))
    # Decoded greedily, so small a model repeats itself.
    model.generation_config.update(do_sample=True, temperature=0.7, top_k=20)
    model.to(torch.bfloat16).save_pretrained(OUT)
    tokenizer.save_pretrained(OUT)


if __name__ == "__main__":
    main()
