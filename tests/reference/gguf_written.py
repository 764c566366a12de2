"""Have llama.cpp run the files that `infer quantize` writes, and record how far its logits lie from transformers'.

The figure is the norm of the difference over the norm of the logits. The unquantised files must be all but exact.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np
import torch
import transformers

IDS = [i * i % 311 for i in range(16)]  # shorter than every sliding window, which llama.cpp mostly ignores
CASES = {
    "tiny-llama-wide": ["q8_0", "q6_k", "q5_k_m", "q4_k_m"],
    "tiny-llama": ["q4_0", "q4_1", "q5_0", "q5_1"],
    **{f"tiny-{name}": ["q8_0"] for name in ["mistral", "qwen2", "qwen3", "phi3", "gemma3", "gpt2"]},
    **{f"tiny-{name}": ["q8_0"] for name in ["gemma2", "gemma4", "gemma4-moe", "smollm3", "ministral3"]},
}


def main() -> None:
    noise = {}
    with tempfile.TemporaryDirectory() as scratch:
        infer, file = f"{scratch}/infer", f"{scratch}/model.gguf"
        subprocess.run(["go", "build", "-o", infer, "./cmd/infer"], check=True)
        for name, mixes in CASES.items():
            model = transformers.AutoModelForCausalLM.from_pretrained(f"weights/{name}", dtype=torch.float32)
            want = model(torch.tensor([IDS])).logits[0].detach().numpy()
            for mix in ["f16", *mixes]:
                subprocess.run([infer, "quantize", f"weights/{name}", "--quant", mix, "-o", file], check=True)
                peer = llama_cpp.Llama(file, n_ctx=64, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
                peer.eval(IDS)
                error = float(np.linalg.norm(peer.scores[: len(IDS)] - want) / np.linalg.norm(want))
                peer.close()
                print(name, mix, error)
                if mix != "f16":
                    noise[f"{name}/{mix}"] = round(error, 4)
                elif error > 0.01:
                    raise RuntimeError(f"llama.cpp reads {name} as another model")
    Path("tests/testdata/gguf/noise.json").write_text(json.dumps(noise, indent=1) + "\n")


if __name__ == "__main__":
    main()
