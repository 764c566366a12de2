"""Record tiny-qwen35's logits for a prompt as an image makes it: a span of embeddings, and positions on three axes.

The file holds `ids`, the `span` that stands for tokens 4 to 33, the `positions` of the first 36 tokens, and `logits`.
"""

import torch
import transformers
from safetensors.torch import save_file

START, ROWS, COLUMNS, TOKENS, GIVEN = 4, 5, 6, 40, 36


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_pretrained("weights/tiny-qwen35", dtype=torch.float32)
    ids, end = torch.randint(320, (TOKENS,)), START + ROWS * COLUMNS
    embeddings = model.get_input_embeddings()(ids)
    embeddings[START:end] = torch.randn(end - START, embeddings.shape[1])
    grid = torch.cartesian_prod(torch.arange(1), torch.arange(ROWS), torch.arange(COLUMNS)).T
    before, after = torch.arange(START), torch.arange(TOKENS - end) + START + max(ROWS, COLUMNS)
    positions = torch.cat([before.expand(3, -1), START + grid, after.expand(3, -1)], dim=1)

    def logits_at(where: torch.Tensor) -> torch.Tensor:
        return model(inputs_embeds=embeddings[None], position_ids=where[:, None], use_cache=False).logits[0, :, ::40]

    logits = logits_at(positions)
    assert (logits - logits_at(positions[[0, 2, 1]])).abs().max() > 0.01, "swapping two axes would go unnoticed"
    kept = {"ids": ids.int(), "span": embeddings[START:end], "positions": positions[:, :GIVEN].int(), "logits": logits}
    save_file({key: value.contiguous() for key, value in kept.items()}, "tests/testdata/decoders/mrope.safetensors")


if __name__ == "__main__":
    main()
