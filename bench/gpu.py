"""Time Wick beside transformers on a GPU, in bf16 at batch 1, with seeded weights of published shapes.

Run it through gpu.sh, which puts it beside the infer binary. It downloads nothing.
"""

import argparse
import gc
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

HERE = Path(__file__).parent
LLAMA_3 = {"vocab_size": 128256, "num_attention_heads": 32, "num_key_value_heads": 8}
SHAPES: dict[str, dict[str, Any]] = {
    "1b": LLAMA_3 | {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "tied": True},
    "8b": LLAMA_3 | {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "tied": False},
    # Small enough for the simulator, to try this script.
    "toy": LLAMA_3
    | {"vocab_size": 512, "hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1, "tied": False},
}


def median_seconds(work: Callable[[], object], args: argparse.Namespace) -> float:
    times = []
    for _ in range(1 + args.repeat):
        start = time.perf_counter()
        work()
        if args.torch_device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])  # the first warms up


def bandwidth(args: argparse.Namespace) -> float:
    """Return the bytes a second that a copy far larger than the caches moves, counting reads and writes."""
    source = torch.ones(1 << (31 if args.torch_device == "cuda" else 26), dtype=torch.uint8, device=args.torch_device)
    target, copies = torch.empty_like(source), 8
    return 2 * copies * source.nbytes / median_seconds(lambda: [target.copy_(source) for _ in range(copies)], args)


def seeded_model(shape: str, folder: Path, args: argparse.Namespace) -> Any:
    settings = dict(SHAPES[shape])
    config = transformers.LlamaConfig(
        tie_word_embeddings=settings.pop("tied"), max_position_embeddings=8192, **settings
    )
    torch.manual_seed(0)
    with torch.device(args.torch_device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):  # any tokenizer will do, since the ids are random
        shutil.copy(HERE / "weights" / "tiny-llama" / name, folder)
    return model


@torch.inference_mode()
def time_pytorch(shape: str, folder: Path, args: argparse.Namespace) -> tuple[float, float, int]:
    """Return the tokens a second of prefill and of decode, and the bytes of weights that a token reads."""
    model = seeded_model(shape, folder, args)
    ids = torch.randint(model.config.vocab_size, (1, args.prefill), device=args.torch_device)
    prefill = median_seconds(lambda: model(ids, logits_to_keep=1), args)
    tokens = {"min_new_tokens": args.decode, "max_new_tokens": args.decode}
    decode = median_seconds(lambda: model.generate(ids[:, :1], do_sample=False, pad_token_id=0, **tokens), args)
    read = sum(p.nbytes for p in model.model.layers.parameters()) + model.lm_head.weight.nbytes
    return args.prefill / prefill, args.decode / decode, read


def time_wick(folder: Path, args: argparse.Namespace) -> dict[str, Any]:
    sizes = ["-p", str(args.prefill), "-n", str(args.decode), "--repeat", str(args.repeat)]
    command = [str(HERE.resolve() / "infer"), "bench", "--device", "cuda", "-m", str(folder.resolve()), "--json"]
    return json.loads(subprocess.run(command + sizes, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["1b", "8b"])
    parser.add_argument("--prefill", type=int, default=512, help="tokens in the prompt")
    parser.add_argument("--decode", type=int, default=128, help="tokens to generate")
    parser.add_argument("--repeat", type=int, default=5, help="runs of which the median is taken")
    parser.add_argument("--torch-device", choices=["cuda", "cpu"], default="cuda")
    args = parser.parse_args()

    peak = bandwidth(args)
    print(f"PyTorch {torch.__version__} on {args.torch_device} copies {peak / 1e9:.0f} GB/s")
    for shape in args.shapes:
        folder = HERE / "checkpoints" / shape
        prefill, decode, read = time_pytorch(shape, folder, args)
        gc.collect()
        torch.cuda.empty_cache()
        wick = time_wick(folder, args)
        print(f"{shape}, Wick on {wick['device']}")
        for part, theirs in (("prefill", prefill), ("decode", decode)):
            ours = wick[f"{part}_tps"]
            print(f"  {part:8}{ours:10.1f} tokens/s, against {theirs:10.1f}: {ours / theirs:.2f} times")
        print(f"  decode reads the weights at {wick['decode_tps'] * read / peak:.0%} of the bandwidth")


if __name__ == "__main__":
    main()
