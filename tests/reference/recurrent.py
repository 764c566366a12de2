"""Save the model of examples/recurrent to weights/tiny-recurrent, and record what it computes."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional as F

WEIGHTS, OUT = Path("weights/tiny-recurrent"), Path("examples/recurrent/testdata")
VOCAB, HIDDEN, HEAD_DIM, KERNEL, WINDOW = 320, 32, 8, 4, 20
LAYERS = ["recurrence", "attention", "recurrence"]


class Recurrence(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv1d(HIDDEN, HIDDEN, KERNEL, groups=HIDDEN)
        self.input, self.gate, self.out = (nn.Linear(HIDDEN, HIDDEN) for _ in range(3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # [tokens, hidden]
        x = self.conv(F.pad(x.T, (KERNEL - 1, 0))).T
        averages = [torch.zeros(HIDDEN)]
        for row, keep in zip(self.input(x), self.gate(x).sigmoid(), strict=True):
            averages.append(keep * averages[-1] + (1 - keep) * row)
        return self.out(torch.stack(averages[1:]))


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(HIDDEN, HIDDEN) for _ in range(4))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = (f(x).unflatten(1, (-1, HEAD_DIM)).transpose(0, 1) for f in (self.q, self.k, self.v))
        mask = torch.ones(len(x), len(x), dtype=torch.bool).tril().triu(1 - WINDOW)
        return self.out(F.scaled_dot_product_attention(q, k, v, mask).transpose(0, 1).flatten(1))


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCAB, HIDDEN)
        self.norms = nn.ModuleList(nn.RMSNorm(HIDDEN, 1e-6) for _ in LAYERS)
        self.mixers = nn.ModuleList(Recurrence() if kind == "recurrence" else Attention() for kind in LAYERS)
        self.norm, self.head = nn.RMSNorm(HIDDEN, 1e-6), nn.Linear(HIDDEN, VOCAB)

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # embeddings, [tokens, hidden]
        for norm, mixer in zip(self.norms, self.mixers, strict=True):
            x = x + mixer(norm(x))
        return self.head(self.norm(x))


def write_checkpoint() -> Model:
    """Give every weight a size at which it matters, and the averages a memory of tens of tokens."""
    model = Model().eval()
    for key, weight in model.named_parameters():
        if weight.dim() == 1:
            weight.normal_(2.5 if key.endswith("gate.bias") else 0 if key.endswith("bias") else 1, 0.3)
        elif key != "embed.weight":
            weight.normal_(0, 1.5 / weight[0].numel() ** 0.5)
    WEIGHTS.mkdir(exist_ok=True)
    save_file(model.state_dict(), WEIGHTS / "model.safetensors")
    shutil.copy("weights/tiny-llama/tokenizer.json", WEIGHTS)
    config = {
        "model_type": "recurrent_example",
        "vocab_size": VOCAB,
        "max_position_embeddings": 4096,
        "hidden_size": HIDDEN,
        "head_dim": HEAD_DIM,
        "conv_kernel": KERNEL,
        "sliding_window": WINDOW,
        "layer_types": LAYERS,
    }
    (WEIGHTS / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    return model


def greedy(model: Model, x: torch.Tensor, tokens: int) -> list[int]:
    ids: list[int] = []
    for _ in range(tokens):
        ids.append(int(model(x)[-1].argmax()))
        x = torch.cat([x, model.embed.weight[ids[-1:]]])
    return ids


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    model = write_checkpoint()
    OUT.mkdir(exist_ok=True)

    ids = torch.randint(VOCAB, (210,))
    logits = model(model.embed(ids))
    kept = {"ids": ids.int(), "logits": logits[:, ::40].contiguous(), "last": logits[-1].clone()}
    save_file(kept, OUT / "logits.safetensors")

    tokenizer = Tokenizer.from_file(str(WEIGHTS / "tokenizer.json"))
    prompt = tokenizer.encode("The sky is blue. " * 20).ids
    text = tokenizer.decode(greedy(model, model.embed.weight[prompt], 12))
    (OUT / "answer.json").write_text(json.dumps({"tokens": len(prompt), "text": text}) + "\n")


if __name__ == "__main__":
    main()
