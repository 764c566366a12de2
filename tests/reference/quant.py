"""Record block formats: the gguf package's decoding of random blocks, and llama.cpp's encoding of seeded weights."""

import ctypes
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from numpy.typing import NDArray

OUT = Path("internal/quant/testdata")
TYPES = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "Q2_K", "Q3_K", "IQ4_XS", "MXFP4"]


def random_blocks(kind: gguf.GGMLQuantizationType, random: np.random.Generator) -> NDArray[np.uint8]:
    """Return 1,024 elements' worth of random bytes whose scales are finite."""
    length, size = gguf.GGML_QUANT_SIZES[kind]
    while True:
        blocks = random.integers(0, 256, 1024 // length * size, dtype=np.uint8)
        with np.errstate(invalid="ignore", over="ignore"):
            if np.isfinite(gguf.dequantize(blocks, kind)).all():
                return blocks


def llama_cpp_encoding(kind: gguf.GGMLQuantizationType, weights: NDArray[np.float32]) -> bytes:
    ggml = ctypes.CDLL(str(next((Path(llama_cpp.__file__).parent / "lib").glob("libggml-base.*"))))
    length, size = gguf.GGML_QUANT_SIZES[kind]
    out = ctypes.create_string_buffer(weights.size // length * size)
    start, rows, columns = (ctypes.c_int64(n) for n in (0, *weights.shape))
    ggml.ggml_quantize_chunk(int(kind), ctypes.c_void_p(weights.ctypes.data), out, start, rows, columns, None)
    return out.raw


def main() -> None:
    random = np.random.default_rng(0)
    weights = (0.05 * random.standard_t(6, (32, 256))).astype(np.float32)  # heavy tails, as trained weights have
    (OUT / "weights.f32").write_bytes(weights.tobytes())
    for name in ["F16", "BF16", *TYPES]:
        (OUT / f"weights.{name.lower()}").write_bytes(llama_cpp_encoding(gguf.GGMLQuantizationType[name], weights))
    for name in TYPES:
        kind = gguf.GGMLQuantizationType[name]
        blocks = random_blocks(kind, random)
        (OUT / f"{name.lower()}.random").write_bytes(blocks.tobytes())
        (OUT / f"{name.lower()}.random.f32").write_bytes(gguf.dequantize(blocks, kind).tobytes())


if __name__ == "__main__":
    main()
