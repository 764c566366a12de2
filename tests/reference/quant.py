"""Record block formats: the gguf package's decoding of random blocks, and llama.cpp's encoding of seeded weights."""

import ctypes
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from numpy.typing import NDArray

OUT = Path("internal/quant/testdata")
TYPES = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "Q2_K", "Q3_K", "IQ4_XS", "MXFP4"]
RARE = [16, 17, 18, 19, 21, 22, 29, 34, 35, 40, 41, 42, 43]  # the codes of the types that have no kernels

ggml = ctypes.CDLL(str(next((Path(llama_cpp.__file__).parent / "lib").glob("libggml-base.*"))))


def random_blocks(kind: gguf.GGMLQuantizationType, random: np.random.Generator) -> NDArray[np.uint8]:
    """Return 1,024 elements' worth of random bytes whose scales are finite."""
    length, size = gguf.GGML_QUANT_SIZES[kind]
    while True:
        blocks = random.integers(0, 256, 1024 // length * size, dtype=np.uint8)
        with np.errstate(invalid="ignore", over="ignore"):
            if np.isfinite(gguf.dequantize(blocks, kind)).all():
                return blocks


def record_rare(code: int, random: np.random.Generator) -> None:
    """Record random blocks of a type without kernels. Scales are of ordinary sizes, so that rewriting rounds none."""
    ggml.ggml_type_name.restype = ctypes.c_char_p
    name, length, size = ggml.ggml_type_name(code).decode(), ggml.ggml_blck_size(code), ggml.ggml_type_size(code)
    blocks, values = b"", b""
    while len(values) < 4 * 512:
        block, decoded = random.integers(0, 256, size, dtype=np.uint8), np.empty(length, np.float32)
        getattr(ggml, f"dequantize_row_{name}")(
            ctypes.c_void_p(block.ctypes.data), ctypes.c_void_p(decoded.ctypes.data), ctypes.c_int64(length)
        )
        if np.isfinite(decoded).all() and (length == 1 or 2 < np.abs(decoded).max() < 4000):
            blocks, values = blocks + block.tobytes(), values + decoded.tobytes()
    (OUT / f"{name}.random").write_bytes(blocks)
    (OUT / f"{name}.random.f32").write_bytes(values)


def record_lattices() -> None:
    """Write the points of the IQ types, as the rank of each coordinate among the type's levels."""
    tables = []
    for name in ["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"]:
        kind = getattr(gguf.quants, name)
        kind.init_grid()
        tables.append(np.searchsorted(kind.grid_map, kind.grid.ravel()).astype(np.uint8).tobytes())
    (OUT.parent / "lattices.bin").write_bytes(b"".join(tables))


def llama_cpp_encoding(kind: gguf.GGMLQuantizationType, weights: NDArray[np.float32]) -> bytes:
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
    for code in RARE:
        record_rare(code, random)
    record_lattices()


if __name__ == "__main__":
    main()
