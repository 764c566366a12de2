"""Writes small pictures to vision/testdata, with what Pillow and transformers make of them.

The photographs in tests/testdata/pictures are scikit-image's, made smaller. Both are CC0: coffee.png is by Rachel
Michetti, and cat.png by Stefan van der Walt.
"""

import hashlib
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from PIL import Image, ImageOps
from transformers.image_transforms import convert_to_rgb

OUT = Path("vision/testdata")
PHOTO = Image.open("tests/testdata/pictures/cat.png").resize((97, 65))

# How a camera that notes each orientation has stored an upright scene.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}

PROCESSORS: list[tuple[str, dict[str, Any]]] = [
    ("ViT", {}),
    ("ViT", {"size": 20, "resample": 1, "image_mean": 0.4, "image_std": [0.1, 0.2, 0.3]}),
    ("ViT", {"size": [20, 30], "do_normalize": False, "rescale_factor": 0.5}),
    ("ViT", {"size": {"max_height": 30, "max_width": 40}, "do_rescale": False}),
    ("ViT", {"do_resize": False, "do_center_crop": True, "crop_size": {"height": 70, "width": 50}}),
    ("DeiT", {}),
    ("ConvNext", {}),
    ("ConvNext", {"size": 32, "crop_pct": 0.9}),
    ("ConvNext", {"size": 32, "do_center_crop": True, "crop_size": 35}),
    ("Bit", {}),
    ("Bit", {"size": {"shortest_edge": 25}, "crop_size": 28}),
    ("CLIP", {"size": 33, "crop_size": 30}),
    ("CLIP", {"size": 33, "use_square_size": True}),
    ("Siglip", {}),
    ("Siglip", {"size": 21, "resample": 0}),
    ("Detr", {}),
    ("Detr", {"size": 40, "max_size": 55}),
    ("Detr", {"size": {"shortest_edge": 65, "longest_edge": 200}}),
]


def digest(values: Any) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).tobytes()).hexdigest()[:12]


def noise(width: int, height: int) -> Image.Image:
    """A picture that the Go test makes too."""
    index = np.arange(width * height * 3, dtype=np.uint32)
    return Image.fromarray((index * index * np.uint32(2654435761) >> 24).astype(np.uint8).reshape(height, width, 3))


def write_photographs() -> None:
    """One photograph in every format and orientation."""
    folder = OUT / "photo"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ["plain.png", "plain.bmp", "plain.gif"]:
        PHOTO.save(folder / name)
    PHOTO.save(folder / "lossy.webp", quality=90)
    PHOTO.convert("CMYK").save(folder / "cmyk.jpg", quality=90)
    PHOTO.save(folder / "progressive-422.jpg", quality=90, progressive=True, subsampling=1)
    PHOTO.save(folder / "444.jpg", quality=90, subsampling=0)
    for orientation, turn in STORED.items():
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x010F], exif[0x0112] = "A maker", orientation
        PHOTO.transpose(turn).save(folder / f"turned-{orientation}.jpg", quality=90, exif=exif)
        if orientation == 6:
            PHOTO.transpose(turn).save(folder / "turned.webp", lossless=True, exif=exif)
            PHOTO.transpose(turn).save(folder / "turned.png", exif=exif)
            PHOTO.transpose(turn).save(folder / "turned.tiff", compression="tiff_lzw", tiffinfo={0x0112: 6})


def write_kinds() -> None:
    """The other kinds of pixel, and animations."""
    folder = OUT / "kinds"
    folder.mkdir(exist_ok=True)
    small = PHOTO.resize((23, 15))
    veiled = Image.merge("RGBA", [*small.split(), noise(23, 15).split()[0]])
    for name in ["alpha.png", "alpha.tiff", "alpha.gif", "alpha-lossy.webp"]:
        veiled.save(folder / name)
    veiled.save(folder / "alpha.webp", lossless=True)
    veiled.convert("LA").save(folder / "grey-alpha.png")
    veiled.quantize(16).save(folder / "palette-alpha.png")
    for name in ["grey.png", "grey.jpg", "grey.bmp", "grey.tiff"]:
        small.convert("L").save(folder / name)
    for name in ["16-bit.png", "16-bit.tiff"]:
        Image.fromarray(np.array(small.convert("L"), dtype=np.uint16) * 256 + 200).save(folder / name)
    small.convert("1").save(folder / "fax.tiff", compression="group4")
    small.convert("1").save(folder / "fax-white-is-zero.tiff", compression="group4", tiffinfo={262: 0})
    Image.merge("CMYK", veiled.split()).save(folder / "cmyk.tiff", compression="tiff_adobe_deflate")
    for name in ["frames.gif", "frames.png", "frames.tiff", "frames-lossy.webp"]:
        small.save(folder / name, save_all=True, append_images=[ImageOps.invert(small)])
    inset = ImageOps.expand(veiled, 6)
    inset.save(folder / "frames-inset-lossy.webp", save_all=True, append_images=[inset.rotate(180)])
    small.save(OUT / "x.avif")
    small.save(OUT / "jpeg.tiff", compression="jpeg")


def seen(path: Path) -> Image.Image:
    picture = ImageOps.exif_transpose(Image.open(path))
    if picture.mode == "I;16":  # Pillow would clip it to white.
        picture = Image.fromarray((np.array(picture) >> 8).astype(np.uint8))
    return Image.fromarray(convert_to_rgb(picture, return_numpy=True))


def describe(path: Path) -> dict[str, Any]:
    picture = seen(path)
    found: dict[str, Any] = {"width": picture.width, "height": picture.height}
    if path.suffix == ".jpg" or "lossy" in path.name:  # Decoders may round differently.
        return found | {"sample": np.array(picture).reshape(-1)[::41].tobytes().hex()}
    return found | {"digest": digest(picture)}


def resized() -> list[dict[str, Any]]:
    source, cases = random.Random(1), []
    for case in range(240):
        width, height, *size = (int(2 ** source.uniform(0, 8)) for _ in range(4))
        result = noise(width, height).resize((size[0], size[1]), case % 6)
        cases.append({"from": [width, height], "to": size, "filter": case % 6, "digest": digest(result)})
    return cases


def processed() -> list[dict[str, Any]]:
    cases = []
    for name, config in PROCESSORS:
        processor = getattr(transformers, name + "ImageProcessorPil").from_dict(dict(config))
        for size in [(97, 65), (31, 150), (40, 40)]:
            pixels = processor(noise(*size), return_tensors="np").pixel_values
            named = config | {"image_processor_type": name + "ImageProcessor"}
            cases.append({"config": named, "from": size, "shape": pixels.shape, "digest": digest(pixels)})
    return cases


def main() -> None:
    write_photographs()
    write_kinds()
    files = [{"name": path.relative_to(OUT).as_posix(), **describe(path)} for path in sorted(OUT.glob("*/*"))]
    for name, cases in {"files": files, "resized": resized(), "processed": processed()}.items():
        (OUT / f"{name}.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


if __name__ == "__main__":
    main()
