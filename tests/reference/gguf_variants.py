"""Write the less usual kinds of GGUF file, and record what they must give.

LLAMA_CPP names a checkout of llama.cpp.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
import torch
import transformers
from gguf_converted import CASES, OUT, convert, gguf

IDS = [i * i % 311 for i in range(40)]
QUERY, TEXTS = "the sky", ["why is the sky blue?", "unbelievable, café!"]


def last_logits(folder: Path, **changes: Any) -> list[float]:
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps(config))
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return [round(x, 6) for x in model(torch.tensor([IDS])).logits[0, -1, :100].tolist()]


def write_as_ollama(source: Path, target: Path) -> None:
    """Give a Gemma 3 file every trait of those in Ollama's library."""
    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(target, "gemma3")
    for key, field in reader.fields.items():
        if key.startswith(("GGUF.", "general.", "gemma3.rope.")) or key.endswith(("epsilon", "chat_template")):
            continue
        extra = {"tokenizer.ggml.tokens": ["<image_soft_token>"], "tokenizer.ggml.token_type": [3]}.get(key)
        value: Any = 131072 if key == "gemma3.context_length" else field.contents()
        writer.add_key_value(key, value + extra if extra else value, field.types[0])
    writer.add_float32("gemma3.rope.global.freq_base", 50000)
    writer.add_float32("gemma3.rope.local.freq_base", 700)
    writer.add_float32("gemma3.final_logit_softcapping", 3)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    for name in ["v.blk.0.attn_q.weight", "mm.mm_input_projection.weight"]:
        writer.add_tensor(name, np.zeros((2, 2), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def rank(file: Path, folder: Path) -> list[float]:
    """Score each text with llama.cpp, which lacks the pooler that transformers would apply."""
    pooling = llama_cpp.LLAMA_POOLING_TYPE_RANK
    peer = llama_cpp.Llama(str(file), n_ctx=64, n_threads=1, embedding=True, pooling_type=pooling, verbose=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    scores = []
    for text in TEXTS:
        peer._batch.reset()
        peer._batch.add_sequence(tokenizer(QUERY, text).input_ids, 0, True)
        peer._ctx.decode(peer._batch)
        scores.append(round(llama_cpp.llama_get_embeddings_seq(peer.ctx, 0)[0], 6))
    return scores


def main() -> None:
    want = {}
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        for name in ["tiny-llama", "tiny-qwen2"]:
            convert(name, CASES[name], scratch / name, OUT / f"fused-{name}.gguf", fuse_qkv=True)
            want[f"fused-{name}"] = last_logits(scratch / name)

        convert("tiny-gemma3", CASES["tiny-gemma3"], scratch / "gemma", scratch / "gemma.gguf")
        write_as_ollama(scratch / "gemma.gguf", OUT / "ollama-gemma3.gguf")
        rope = {
            "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 50000.0},
            "sliding_attention": {"rope_type": "default", "rope_theta": 700.0},
        }
        want["ollama-gemma3"] = last_logits(
            scratch / "gemma", rope_parameters=rope, rms_norm_eps=1e-6, final_logit_softcapping=3.0
        )

        reranker = OUT / "fused-tiny-bert-reranker.gguf"
        convert("tiny-bert-reranker", {}, scratch / "bert", reranker, fuse_qkv=True)
        want[reranker.stem] = rank(reranker, scratch / "bert")
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(values)}" for name, values in want.items())
    (OUT / "variants.json").write_text("{\n" + lines + "\n}\n")


if __name__ == "__main__":
    main()
