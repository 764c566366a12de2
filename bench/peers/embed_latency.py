"""Prints the milliseconds that sentence-transformers and ONNX Runtime take to embed one short sentence.

BenchmarkRealEmbedOneSentence measures the same for Wick.
"""

import timeit

import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer

SENTENCE = "How many people live in Berlin?"
THREADS = 2
CALLS = 200


def main() -> None:
    torch.set_num_threads(THREADS)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), options)
    runners = {
        "sentence-transformers": lambda: model.encode(SENTENCE),
        "onnxruntime": lambda: session.run(None, dict(model.tokenizer(SENTENCE, return_tensors="np")))[0].mean(1),
    }
    for name, run in runners.items():
        print(name, round(sorted(timeit.repeat(run, number=CALLS, repeat=3))[1] / CALLS * 1000, 2))


if __name__ == "__main__":
    main()
