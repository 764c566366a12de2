"""Save the two modules of docs/own-model.md to weights/own-model, and print what its Go examples must print."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional as F

OUT = Path("weights/own-model")


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(2, 8, 5, stride=2, padding=2), nn.GELU())
        self.lstm = nn.LSTM(8, 16)
        self.head = nn.Linear(16, 3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # [batch, 2, time]
        x, _ = self.lstm(self.front(x).permute(2, 0, 1))
        return self.head(x[-1]).softmax(-1)


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(320, 16), nn.Embedding(64, 16)
        self.norm = nn.LayerNorm(16)
        self.q, self.k, self.v, self.out = (nn.Linear(16, 16) for _ in range(4))
        self.head = nn.Linear(16, 320)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:  # [tokens]
        x = self.tokens(ids) + self.positions(torch.arange(len(ids)))
        q, k, v = (f(self.norm(x)).view(-1, 2, 8).transpose(0, 1) for f in (self.q, self.k, self.v))
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.head(x + self.out(heads.transpose(0, 1).flatten(1)))


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    OUT.mkdir(exist_ok=True)

    classifier = Classifier().eval()
    save_file(classifier.state_dict(), OUT / "classifier.safetensors")
    print(classifier(torch.arange(80.0).sin().reshape(2, 2, 20)))

    model = LanguageModel().eval()
    save_file(model.state_dict(), OUT / "language.safetensors")
    ids = Tokenizer.from_file("weights/tiny-llama/tokenizer.json").encode("The sky is").ids
    for _ in range(8):
        ids.append(int(model(torch.tensor(ids))[-1].argmax()))
    print(ids[-8:])


if __name__ == "__main__":
    main()
