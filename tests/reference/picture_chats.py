"""Write a seeded checkpoint of each family that chats about pictures, and record transformers' answers.

Each is also turned into a GGUF file and its mmproj by llama.cpp's converter, for which LLAMA_CPP names a checkout.
With the argument "published", record SmolVLM's answers instead.
"""

import json
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import family_gemma4
import family_qwen35
import torch
import transformers
from decoders import make_tokenizer
from families import WEIGHTS
from gguf_converted import conversion, converter_for, edit, gguf
from PIL import Image
from safetensors.torch import load, save_file

PICTURES = Path("tests/testdata/pictures")
OUT = Path("tests/testdata/picture_chats")
PUBLISHED = "HuggingFaceTB/SmolVLM-256M-Instruct"
MARK = "\ufffc"

# A picture is a file and the part of it that is shown.
CAT, COFFEE = {"file": "cat.png", "box": [0, 0, 271, 180]}, {"file": "coffee.png", "box": [0, 0, 300, 200]}
TALL, THREAD = {"file": "coffee.png", "box": [130, 3, 171, 198]}, {"file": "cat.png", "box": [0, 90, 150, 91]}
ONE: list[dict[str, Any]] = [{"role": "user", "content": "What is this?", "pictures": [CAT]}]
THREE: list[dict[str, Any]] = [
    {"role": "user", "content": f"Compare {MARK} with\n{MARK}, please.", "pictures": [TALL, COFFEE]},
    {"role": "assistant", "content": "The sky is blue because the air scatters the light. " * 3, "pictures": []},
    {"role": "user", "content": "", "pictures": [THREAD]},
]

TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT |= {"num_key_value_heads": 1, "head_dim": 16, "max_position_embeddings": 4096}
SIGLIP = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
SIGLIP |= {"image_size": 50, "patch_size": 4}  # As in SmolVLM 2B, some pixels are left over.
GEMMA3 = TEXT | {"num_hidden_layers": 6, "sliding_window": 16, "query_pre_attn_scalar": 16}
GEMMA4 = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "head_dim": 8}
GEMMA4 |= {"num_key_value_heads": 2, "patch_size": 2, "position_embedding_size": 840}
GEMMA4 |= {"use_clipped_linears": True, "standardize": True}
UNIFIED = {"patch_size": 2, "mm_embed_dim": 16, "output_proj_dims": 16, "mm_posemb_size": 280}
QWEN = {"depth": 2, "hidden_size": 16, "intermediate_size": 24, "num_heads": 2, "out_hidden_size": 32}
QWEN |= {"patch_size": 8, "num_position_embeddings": 25}
QWEN_TEXT = family_qwen35.DENSE | {"num_hidden_layers": 2, "full_attention_interval": 2, "mtp_num_hidden_layers": 0}
QWEN_TEXT |= {"linear_num_value_heads": 2, "rope_parameters": family_qwen35.MROPE | {"rope_theta": 100.0}}

GEMMA3_TOKENS = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<image_soft_token>"}
GEMMA4_TOKENS = {"boi_token": "<|image>", "eoi_token": "<image|>", "image_token": "<|image|>"}
GEMMA4_TOKENS |= {"boa_token": "<|audio>", "eoa_token": "<audio|>", "audio_token": "<|audio|>"}
GEMMA4_TOKENS |= {"video_token": "<|video|>"}
QWEN_TOKENS = {"vision_start_token": "<|vision_start|>", "vision_end_token": "<|vision_end|>"}
QWEN_TOKENS |= {"image_token": "<|image_pad|>", "video_token": "<|video_pad|>"}


def template(marker: str, plain_text: bool = True) -> str:
    """Without plain_text it drops content that is a string, as SmolVLM's first templates do."""
    as_text = "{% if m.content is string %}{{ m.content | trim }}{% endif %}" * plain_text
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}: " + as_text + "{% for part in m.content %}"
        "{% if part.type == 'image' %}" + marker + "{% elif part.type == 'text' %}{{ part.text | trim }}{% endif %}"
        "{% endfor %}<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant:{% endif %}"
    )


def tokenizer_with(tokens: dict[str, str]) -> Any:
    core = make_tokenizer().backend_tokenizer
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>", extra_special_tokens=tokens
    )


def smolvlm() -> tuple[str, dict[str, Any], Any]:
    pictures = transformers.Idefics3ImageProcessorPil(size={"longest_edge": 140}, max_image_size={"longest_edge": 50})
    tokenizer = tokenizer_with({"image_token": "<image>", "global_image_token": "<global-img>"})
    processor = transformers.Idefics3Processor(pictures, tokenizer, 16, template("<image>", plain_text=False))
    text = TEXT | {"architectures": ["VLlama3ForCausalLM"]}
    return "idefics3", {"text_config": text, "vision_config": SIGLIP, "scale_factor": 3}, processor


def gemma3() -> tuple[str, dict[str, Any], Any]:
    pictures = transformers.Gemma3ImageProcessorPil(size={"height": 50, "width": 50}, image_seq_length=36)
    processor = transformers.Gemma3Processor(pictures, tokenizer_with(GEMMA3_TOKENS), template("<start_of_image>"), 36)
    tower = SIGLIP | {"vision_use_head": False}
    return "gemma3", {"text_config": GEMMA3, "vision_config": tower, "mm_tokens_per_image": 36}, processor


def gemma4_processor(kind: str, pictures: Any) -> Any:
    sound, films = getattr(transformers, f"{kind}AudioFeatureExtractor"), getattr(transformers, f"{kind}VideoProcessor")
    parts = sound(), pictures, tokenizer_with(GEMMA4_TOKENS), films()
    return getattr(transformers, f"{kind}Processor")(*parts, template("<|image|>"))


def gemma4() -> tuple[str, dict[str, Any], Any]:
    processor = gemma4_processor("Gemma4", transformers.Gemma4ImageProcessorPil(patch_size=2))
    return "gemma4", {"text_config": family_gemma4.SMALL, "vision_config": GEMMA4}, processor


def gemma4_unified() -> tuple[str, dict[str, Any], Any]:
    processor = gemma4_processor("Gemma4Unified", transformers.Gemma4UnifiedImageProcessor(patch_size=2))
    sound = {"audio_embed_dim": 8, "output_proj_dims": 8, "hidden_size": 8}
    config = {"text_config": family_gemma4.LARGE, "vision_config": UNIFIED, "audio_config": sound}
    return "gemma4_unified", config, processor


def qwen35() -> tuple[str, dict[str, Any], Any]:
    size = {"shortest_edge": 8 * 256, "longest_edge": 4096 * 256}  # llama.cpp's limits, which its files leave out
    pictures = transformers.Qwen2VLImageProcessorPil(size=size, patch_size=8)
    marker = "<|vision_start|><|image_pad|><|vision_end|>"
    processor = transformers.Qwen3VLProcessor(
        pictures, tokenizer_with(QWEN_TOKENS), transformers.Qwen3VLVideoProcessor(), template(marker)
    )
    return "qwen3_5", {"text_config": QWEN_TEXT, "vision_config": QWEN}, processor


CHECKPOINTS: dict[str, Callable[[], tuple[str, dict[str, Any], Any]]] = {
    "tiny-smolvlm": smolvlm,
    "tiny-gemma3-vision": gemma3,
    "tiny-gemma4-vision": gemma4,
    "tiny-gemma4-unified": gemma4_unified,
    "tiny-qwen35-vision": qwen35,
}

SCAN = {"do_pan_and_scan": True, "pan_and_scan_min_crop_size": 40}  # which the processor overrides
# A checkpoint, and changes to its text_config and to its image processor.
VARIANTS: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("tiny-smolvlm", {}, {"do_image_splitting": False, "resample": 2}),
    ("tiny-smolvlm", {}, {"size": {"longest_edge": 40}}),
    ("tiny-gemma3-vision", {}, SCAN),
    ("tiny-gemma4-vision", {"use_bidirectional_attention": "vision"}, {"max_soft_tokens": 70}),
    ("tiny-qwen35-vision", {}, {"size": {"shortest_edge": 9000, "longest_edge": 20000}}),
]


def seed(model: Any, model_type: str) -> None:
    centred = {"gemma3": ("language_model", "mm_soft_emb_norm"), "qwen3_5": ("language_model",)}.get(model_type, ())
    for key, weight in model.state_dict().items():
        if key.endswith(("_min", "_max")):
            weight.uniform_(1.5, 2.5).mul_(-1 if key.endswith("_min") else 1)
        elif key.endswith("bias"):
            weight.normal_(0, 0.3)
        elif weight.dim() == 1:
            weight.normal_(0 if any(part in key for part in centred) else 1, 0.3)
        else:
            weight.normal_(0, 1.5 / (weight[0].numel() if weight.dim() > 3 else weight.shape[-1]) ** 0.5)
    if model_type.startswith("gemma4"):
        family_gemma4.set_gains(model)
    family_qwen35.vary_decay(model)


def write_checkpoint(name: str) -> None:
    model_type, settings, processor = CHECKPOINTS[name]()
    tokenizer, settings = processor.tokenizer, json.loads(json.dumps(settings))
    text = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 2, "pad_token_id": 0}
    settings["text_config"] |= text | ({"vocab_size_per_layer_input": len(tokenizer)} if "4" in model_type else {})
    config = transformers.AutoConfig.for_model(model_type, **settings)
    for role in ["image", "video", "audio", "boi", "eoi", "vision_start", "vision_end"]:
        if hasattr(config, f"{role}_token_id"):
            setattr(config, f"{role}_token_id", getattr(tokenizer, f"{role}_token_id"))
    torch.manual_seed(zlib.crc32(name.encode()))
    model = transformers.AutoModelForImageTextToText.from_config(config)
    seed(model, model_type)
    shutil.rmtree(WEIGHTS / name, ignore_errors=True)
    model.to(torch.bfloat16).save_pretrained(WEIGHTS / name)
    processor.save_pretrained(WEIGHTS / name)
    if model_type == "gemma3":  # The published names, which the converter needs, have one more part.
        file = WEIGHTS / name / "model.safetensors"
        weights = {
            key.replace("tower.", "tower.vision_model."): value for key, value in load(file.read_bytes()).items()
        }
        save_file(weights, file, {"format": "pt"})


def convert(name: str) -> None:
    folder = WEIGHTS / name
    config = json.loads((folder / "config.json").read_text())
    base = converter_for(config)
    text = type("Converter", (base,), {"model_arch": base.model_arch, "no_mtp": True})
    kind = conversion.get_model_architecture(config, conversion.ModelType.MMPROJ)
    for converter, file in [(text, name), (conversion.get_model_class(kind, mmproj=True), f"mmproj-{name}")]:
        converter(folder, gguf.LlamaFileType.MOSTLY_BF16, OUT / f"{file}.gguf", eager=True, model_name=name).write()


def resize_with_pillow(image: torch.Tensor, **settings: Any) -> torch.Tensor:
    """Stand in for the unified Gemma 4's resizing, which transformers has only from torchvision."""
    return torch.tensor(
        transformers.Gemma4ImageProcessorPil().aspect_ratio_preserving_resize(image.numpy(), **settings)
    )


def open_model(name: str | Path) -> tuple[Any, Any]:
    processor = transformers.AutoProcessor.from_pretrained(name)
    if "Unified" in type(processor).__name__:
        processor.image_processor.aspect_ratio_preserving_resize = resize_with_pillow
    else:
        processor.image_processor = transformers.AutoImageProcessor.from_pretrained(name, backend="pil")
    return processor, transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)


def parts_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message["content"] if MARK in message["content"] else MARK * len(message["pictures"]) + message["content"]
    parts = []
    for text, picture in zip(content.split(MARK), [*message["pictures"], None], strict=True):
        if text:
            parts.append({"type": "text", "text": text})
        if picture:
            parts.append({"type": "image", "image": Image.open(PICTURES / picture["file"]).crop(picture["box"])})
    return parts


def answer(processor: Any, model: Any, chat: list[dict[str, Any]], tokens: int) -> dict[str, Any]:
    messages = [{"role": message["role"], "content": parts_of(message)} for message in chat]
    inputs = processor.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    )
    # The unified Gemma 4 gets the mask that transformers documents for it, and llama.cpp uses, only with this cache.
    cache = {"cache_implementation": "static"} if model.config.model_type == "gemma4_unified" else {}
    settings = {"max_new_tokens": tokens, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    out = model.generate(**inputs, **settings, **cache)
    prompt = inputs["input_ids"][0].tolist()
    best = torch.cat(out.logits).log_softmax(-1).topk(4).values
    return {
        "chat": chat,
        "prompt": prompt,
        "answer": out.sequences[0, len(prompt) :].tolist(),
        "likeliest": [round(value, 6) for value in best.flatten().tolist()],
    }


def record(name: str, text: dict[str, Any], pictures: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(WEIGHTS / name, Path(scratch) / name)
        changes = {"config.json": ("text_config", text), "processor_config.json": ("image_processor", pictures)}
        for file, (key, more) in changes.items():
            edit(folder / file, {key: json.loads((folder / file).read_text())[key] | more})
        processor, model = open_model(folder)
        chats = [ONE, THREE, [ONE[0] | {"pictures": []}]] if not text and not pictures else [THREE]
        answers = [answer(processor, model, chat, 4) for chat in chats]
    return {"checkpoint": name, "text": text, "processor": pictures, "answers": answers}


def write(file: str, cases: list[dict[str, Any]]) -> None:
    lines = (json.dumps(case, separators=(",", ":")) for case in cases)
    (OUT / file).write_text("[\n" + ",\n".join(lines) + "\n]\n")


@torch.no_grad()
def main() -> None:
    transformers.logging.disable_progress_bar()
    OUT.mkdir(exist_ok=True)
    if sys.argv[1:] == ["published"]:
        chats = [ONE, [*ONE, {"role": "assistant", "content": "A cat.", "pictures": []}]]
        chats[1].append({"role": "user", "content": "What colour are its eyes?", "pictures": []})
        write("published.json", [answer(*open_model(PUBLISHED), chat, 24) for chat in chats])
        return
    for name in CHECKPOINTS:
        write_checkpoint(name)
        convert(name)
    write("seeded.json", [record(name, {}, {}) for name in CHECKPOINTS] + [record(*variant) for variant in VARIANTS])


if __name__ == "__main__":
    main()
