"""Writes the tiny image checkpoints, and records what transformers makes of two photographs with them.

With --published, records the same for the published models instead.
"""

import json
import shutil
import sys
import zlib
from pathlib import Path
from typing import Any

import torch
import transformers as tf
from PIL import Image
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

WEIGHTS = Path("weights")
OUT = Path("tests/testdata/pictures")
PICTURES = ["coffee.png", "cat.png"]
TEXTS = [
    "a cat",
    "A cup of coffee, on a <small> plate/saucer. Café 猫",
    "",
    "A text that is longer than the model can read. " * 12,
]
LABELS = ["a cat", "a cup of espresso", "the sea"]
KEPT = 20  # of the labels and of the boxes, the best

SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SIZES | {"image_size": 24, "patch_size": 8}
NAMES = {"id2label": dict(enumerate(["cat", "cup", "spoon", "table"]))}
STAGES = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 24], "depths": [2, 1, 1, 1]}
SQUARE = {"size": {"height": 24, "width": 24}}
CROPPED = {"size": {"shortest_edge": 26}, "crop_size": 24}

PUBLISHED = [
    "google/vit-base-patch16-224",
    "microsoft/resnet-50",
    "facebook/dinov2-small",
    "google/siglip-base-patch16-224",
    "facebook/detr-resnet-50",
]


def clip_tokenizer() -> Any:
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [*letters, *(letter + "</w>" for letter in letters), "ca", "cat</w>", "of</w>"]
    vocab = {token: i for i, token in enumerate([*tokens, "<|startoftext|>", "<|endoftext|>"])}
    return tf.CLIPTokenizer(vocab, [("c", "a"), ("ca", "t</w>"), ("o", "f</w>")], model_max_length=48)


def siglip_tokenizer() -> Any:
    """As in SigLIP 2, the padding is not the pad_token_id of config.json."""
    pieces = ["<pad>", "</s>", "<unk>", "▁a", "▁cat", *"▁abcdefghijklmnopqrstuvwxyz"]
    core = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    core.normalizer, core.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Metaspace()
    core.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    names = {"pad_token": "<pad>", "eos_token": "</s>", "model_input_names": ["input_ids"]}
    return tf.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=64, **names)


def save(name: str, model_class: Any, config: dict[str, Any], processor: Any) -> str:
    """Saves a model whose every weight is random."""
    torch.manual_seed(zlib.crc32(name.encode()))
    model = model_class(model_class.config_class(**config))
    for key, weight in model.state_dict().items():
        if weight.is_floating_point() and "logit_scale" not in key:
            is_gain = weight.ndim == 1 and not key.endswith(("bias", "mean"))
            deviation = weight[0].numel() ** -0.5 if weight.ndim > 1 and "query_position" not in key else 0.2
            weight.normal_(mean=is_gain, std=deviation * (8 if "query_position" in key else 1))
    folder = WEIGHTS / name
    shutil.rmtree(folder, ignore_errors=True)
    model.to(torch.bfloat16 if "-" in name.removeprefix("tiny-") else torch.float32).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def save_all() -> list[str]:
    vit, bit = tf.ViTImageProcessorPil(**SQUARE), tf.BitImageProcessorPil(size=36, crop_size=[32, 35])
    convnext = tf.ConvNextImageProcessorPil(size=64)
    clip, siglip = tf.CLIPImageProcessorPil(**CROPPED), tf.SiglipImageProcessorPil(**SQUARE)
    clip_text = SIZES | {"vocab_size": 517, "max_position_embeddings": 48, "bos_token_id": 0, "eos_token_id": 2}
    siglip_text = SIZES | {"vocab_size": 32, "bos_token_id": 1, "eos_token_id": 1}
    both = {"vision_config": VISION, "projection_dim": 12}
    stacks = {
        f"{stack}_{key}": n for stack in ["encoder", "decoder"] for key, n in {"layers": 2, "ffn_dim": 24}.items()
    }
    detr = (
        NAMES | stacks | {"d_model": 16, "num_queries": 7, "encoder_attention_heads": 2, "decoder_attention_heads": 4}
    )
    detr["backbone_config"] = tf.ResNetConfig(**STAGES, out_features=["stage4"])
    boxes = tf.DetrImageProcessorPil(size={"shortest_edge": 90, "longest_edge": 150})
    basic = STAGES | {"layer_type": "basic", "hidden_act": "silu", "downsample_in_first_stage": True}
    swiglu = VISION | NAMES | {"use_swiglu_ffn": True, "problem_type": "multi_label_classification"}
    checkpoints: dict[str, tuple[Any, Any, Any]] = {
        "tiny-vit": (tf.ViTForImageClassification, VISION | NAMES, vit),
        "tiny-vit-pooler": (tf.ViTModel, VISION | {"qkv_bias": False, "pooler_output_size": 10}, vit),
        "tiny-dinov2": (tf.Dinov2Model, VISION, bit),
        "tiny-dinov2-swiglu": (tf.Dinov2ForImageClassification, swiglu, bit),
        "tiny-resnet": (tf.ResNetForImageClassification, STAGES | NAMES | {"downsample_in_bottleneck": True}, convnext),
        "tiny-resnet-basic": (tf.ResNetModel, basic, convnext),
        "tiny-clip": (tf.CLIPModel, both | {"text_config": clip_text}, tf.CLIPProcessor(clip, clip_tokenizer())),
        "tiny-clip-vision": (tf.CLIPVisionModelWithProjection, VISION | {"projection_dim": 12}, clip),
        "tiny-clip-classifier": (tf.CLIPForImageClassification, both | NAMES, clip),
        "tiny-siglip": (tf.SiglipModel, both | {"text_config": siglip_text}, siglip),
        "tiny-siglip-vision": (tf.SiglipVisionModel, VISION, siglip),
        "tiny-siglip-classifier": (tf.SiglipForImageClassification, both | NAMES, siglip),
        "tiny-detr": (tf.DetrForObjectDetection, detr, boxes),
        "tiny-detr-auxiliary": (tf.DetrForObjectDetection, detr | {"auxiliary_loss": True}, boxes),
    }
    folders = [save(name, *checkpoint) for name, checkpoint in checkpoints.items()]
    siglip_tokenizer().save_pretrained(WEIGHTS / "tiny-siglip")
    return folders


def rounded(values: Any) -> Any:
    return values.double().round(decimals=6).tolist()


def embed(model: Any, pixels: Any) -> Any:
    if hasattr(model, "get_image_features"):
        return model.get_image_features(pixels).pooler_output
    if hasattr(model, "visual_projection"):
        return model(pixels).image_embeds
    output = (model.vision_model if hasattr(model, "vision_model") else model.base_model)(pixels)
    return output.last_hidden_state[:, 0] if output.pooler_output is None else output.pooler_output.flatten(1)


def detect(model: Any, processor: Any, picture: Image.Image) -> list[dict[str, Any]]:
    output = model(**processor(picture, return_tensors="pt"))
    found = processor.post_process_object_detection(output, 0, [picture.size[::-1]])[0]
    return [
        {
            "label": model.config.id2label[found["labels"][i].item()],
            "score": rounded(found["scores"][i]),
            "box": dict(zip(["xmin", "ymin", "xmax", "ymax"], rounded(found["boxes"][i]), strict=True)),
        }
        for i in found["scores"].argsort(descending=True)[:KEPT]
    ]


def record(name: str) -> dict[str, Any]:
    kind = tf.AutoConfig.from_pretrained(name).architectures[0]
    model = getattr(tf, kind).from_pretrained(name, dtype=torch.float32).eval()
    processor = tf.AutoImageProcessor.from_pretrained(name, backend="pil")
    pictures = [Image.open(OUT / picture) for picture in PICTURES]
    if kind.endswith("ObjectDetection"):
        return {"model": name, "objects": [detect(model, processor, picture) for picture in pictures]}
    found = {"model": name, "vectors": rounded(embed(model, processor(pictures, return_tensors="pt").pixel_values))}
    if kind.endswith("ImageClassification"):
        found["labels"] = tf.pipeline("image-classification", model, image_processor=processor)(pictures, top_k=KEPT)
    if hasattr(model, "get_text_features"):
        tokenizer = tf.AutoTokenizer.from_pretrained(name)
        ids = tokenizer(TEXTS, padding="max_length", truncation=True, return_tensors="pt")
        found["textVectors"] = rounded(model.get_text_features(**ids).pooler_output)
        classify = tf.pipeline("zero-shot-image-classification", model, tokenizer=tokenizer, image_processor=processor)
        found["zeroShot"] = classify(pictures, candidate_labels=LABELS)
    return found


def main() -> None:
    torch.set_grad_enabled(False)
    group, names = ("published", PUBLISHED) if "--published" in sys.argv else ("tiny", save_all())
    inputs = {"pictures": PICTURES, "texts": TEXTS, "labels": LABELS}
    (OUT / f"{group}.json").write_text(json.dumps(inputs | {"models": [record(name) for name in names]}) + "\n")


if __name__ == "__main__":
    main()
