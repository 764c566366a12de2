"""Write the tiny seeded Mimi checkpoints to weights/, and record transformers' codes and waveforms.

Each file holds `codes` and the `waveform` that they decode to; the real model's holds every 37th sample of it.
The input is `voice`, which tests/codec_test.go computes too, so that no sound needs to be stored.
"""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

OUT = Path("tests/testdata/mimi")
SIZES = {
    "sampling_rate": 2400,
    "hidden_size": 16,
    "num_filters": 4,
    "upsampling_ratios": [4, 3, 2],
    "num_hidden_layers": 2,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "upsample_groups": 16,
    "codebook_size": 64,
    "codebook_dim": 8,
    "vector_quantization_hidden_dimension": 8,
    "num_quantizers": 6,
    "sliding_window": 70,
}
# Every setting that changes the layers differs from the published model's here.
UNUSUAL = SIZES | {
    "upsampling_ratios": [5, 4],
    "num_residual_layers": 2,
    "dilation_growth_rate": 3,
    "use_conv_shortcut": True,
    "pad_mode": "replicate",
    "kernel_size": 4,
    "last_kernel_size": 5,
    "compress": 4,
    "num_hidden_layers": 1,
    "num_key_value_heads": 1,
    "head_dim": 12,
    "attention_bias": True,
    "hidden_act": "silu",
    "sliding_window": 9,
    "rope_parameters": {"rope_type": "default", "rope_theta": 500.0},
    "upsample_groups": 4,
    "codebook_dim": 16,
    "vector_quantization_hidden_dimension": 16,
    "num_semantic_quantizers": 2,
    "num_quantizers": 4,
}


def voice(samples: int) -> torch.Tensor:
    """A buzz whose pitch, formant and loudness wander, over a little noise."""
    n = torch.arange(samples, dtype=torch.float64)
    phase = 0.04 * n + 30 * torch.sin(n / 2900) + 8 * torch.sin(n / 710)
    formant = 5 + 3.5 * torch.sin(n / 1300)
    buzz = torch.stack([torch.sin(k * phase) / (1 + (k - formant) ** 2) for k in range(1, 13)]).sum(0)
    noise = (n * n * 7919 % 65521) / 65521 - 0.5
    return (0.15 * buzz * torch.sin(n / 1700) ** 2 + 0.01 * noise).float()


def seeded(settings: dict[str, Any]) -> Any:
    """A model whose every weight matters, and whose codebooks lie where its encoder's outputs do."""
    torch.manual_seed(8)
    model = transformers.MimiModel(transformers.MimiConfig(**settings)).eval()
    for name, weight in model.state_dict().items():
        if "norm" in name or "scale" in name:
            weight.normal_(0.6, 0.2)
        elif "transformer" in name:
            weight.normal_(0, 0.25)
        elif name.endswith("bias"):
            weight.normal_(0, 0.02)
        elif "decoder" in name:
            weight.mul_(0.6)
        elif name.endswith("cluster_usage"):
            weight.uniform_(0.2, 3)
            weight[5] = 0  # a vector that training never used
    latents = model.encoder(voice(20_000)[None, None]).latents
    for quantizer in model.quantizer.children():
        left = (quantizer.input_proj(latents) if quantizer.input_proj else latents)[0].T
        for layer in quantizer.layers:
            book = layer.codebook
            vectors = left[torch.randperm(len(left))[: book.codebook_size]]
            vectors = vectors + 0.3 * left.std(0) * torch.randn_like(vectors)
            book.embed_sum.copy_(vectors * book.cluster_usage.clamp(min=1e-5)[:, None])
            left = left - book.decode(book.encode(left))
    return model


def record(name: str, model: Any, samples: int, every: int = 1) -> None:
    codes = model.encode(voice(samples)[None, None]).audio_codes
    outputs = {"codes": codes[0].to(torch.int16)}
    outputs["waveform"] = model.decode(codes).audio_values[0, 0, ::every]
    outputs["waveform_of_two"] = model.decode(codes[:, :2, :20]).audio_values[0, 0, ::every]
    save_file({key: value.contiguous() for key, value in outputs.items()}, OUT / f"{name}.safetensors")


def main() -> None:
    torch.set_grad_enabled(False)
    OUT.mkdir(parents=True, exist_ok=True)
    for name, settings in {"tiny-mimi": SIZES, "tiny-mimi-unusual": UNUSUAL}.items():
        seeded(settings).save_pretrained(f"weights/{name}")
        record(name, transformers.MimiModel.from_pretrained(f"weights/{name}"), 6007)
    record("real", transformers.MimiModel.from_pretrained("kyutai/mimi"), 30 * 24_000 - 701, every=37)


if __name__ == "__main__":
    main()
