"""Writes the tiny checkpoints of the later encoder families, and records what the references make of them.

With --published, records the same for published models instead. Run tokenizer_ids.py first.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from encoders import LABELS, OUT, QUERY, SIZES, TEXTS, classify, embed, rerank, rounded, save
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.cross_encoder.modules import LogitScore
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, processors

VERDICTS = {"id2label": {0: "contradiction", 1: "neutral", 2: "entailment"}}
VERDICTS_REVERSED = {"id2label": {0: "ENTAILMENT", 1: "NEUTRAL", 2: "CONTRADICTION"}}
TAGS = {"id2label": dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))}
DECODER = SIZES | {"num_key_value_heads": 2, "head_dim": 8}
PAIR_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role[0] }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>a\n{% endif %}"
)


def with_ids(labels: dict[str, dict[int, str]]) -> dict[str, Any]:
    return labels | {"label2id": {name: index for index, name in labels["id2label"].items()}}


def save_encoders() -> None:
    save("tiny-mpnet", transformers.MPNetForSequenceClassification, "roberta", **SIZES, **LABELS)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "cls_token_id": 0, "eos_token_id": 2, "sep_token_id": 2}
    modern = SIZES | ids | {"num_hidden_layers": 3, "local_attention": 8, "global_attn_every_n_layers": 2}
    pooled = {"classifier_pooling": "mean", "num_labels": 1}
    folder = save("tiny-modernbert", transformers.ModernBertForSequenceClassification, "roberta", **modern, **pooled)
    reframe(folder, processors.BertProcessing(("</s>", 2), ("<s>", 0)))
    biased = {"norm_bias": True, "attention_bias": True, "mlp_bias": True, "classifier_bias": True}
    save("tiny-modernbert-tagger", transformers.ModernBertForTokenClassification, "roberta", **modern, **biased, **TAGS)
    save_modules(save("tiny-nomic", transformers.NomicBertModel, "bert", **SIZES), "mean")

    relative = SIZES | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "pooler_hidden_size": 32}
    third = {"position_buckets": 16, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
    third |= {"position_biased_input": False} | with_ids(VERDICTS_REVERSED)
    save("tiny-deberta", transformers.DebertaV2ForSequenceClassification, "unigram", **relative, **third)
    second = {"max_relative_positions": 12, "conv_kernel_size": 3, "conv_groups": 2, "embedding_size": 16}
    save("tiny-deberta-answerer", transformers.DebertaV2ForQuestionAnswering, "bert", **relative, **second)
    folder = save("tiny-bert-tagger", transformers.BertForTokenClassification, "bert", **SIZES, **TAGS)
    edit(folder / "tokenizer_config.json", unk_token="[UNK]")

    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 48}
    stacks = {f"{stack}_{key}": size for stack in ["encoder", "decoder"] for key, size in sizes.items()}
    bart = stacks | {"d_model": 32, "scale_embedding": True, "decoder_attention_heads": 2} | with_ids(VERDICTS)
    save("tiny-bart-entailment", transformers.BartForSequenceClassification, "roberta", **bart)


def edit(path: Path, **changes: Any) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | changes, indent=2) + "\n")


def reframe(folder: Path, processor: Any) -> None:
    core = Tokenizer.from_file(str(folder / "tokenizer.json"))
    core.post_processor = processor
    (folder / "tokenizer.json").write_text(core.to_str())


def save_modules(folder: Path, pooling: str, *later: Any, **settings: Any) -> None:
    stages = [modules.Transformer(str(folder)), modules.Pooling(32, pooling), *later, modules.Normalize()]
    SentenceTransformer(modules=stages, **settings).save(str(folder), create_model_card=False)


def save_decoders() -> None:
    folder = save("tiny-qwen3-embedding", transformers.Qwen3Model, "qwen", **DECODER)
    reframe(folder, processors.TemplateProcessing("$A <|endoftext|>", special_tokens=[("<|endoftext|>", 0)]))
    save_modules(folder, "lasttoken", prompts={"query": "Instruct: find it\nQuery:"})
    # As published, it calls itself a language model, and has a chat template that it does not use.
    edit(folder / "config.json", architectures=["Qwen3ForCausalLM"])
    edit(folder / "tokenizer_config.json", tokenizer_class="Qwen2Tokenizer", add_bos_token=False)
    (folder / "chat_template.jinja").write_text(PAIR_TEMPLATE)
    (folder / "sentence_bert_config.json").unlink()

    layers = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 8, "query_pre_attn_scalar": 8}
    gemma = DECODER | layers | {"use_bidirectional_attention": True}
    folder = save("tiny-embeddinggemma", transformers.Gemma3TextModel, "roberta", **gemma)
    dense = [modules.Dense(*sizes, bias=False, activation_function=None) for sizes in [(32, 64), (64, 32)]]
    save_modules(folder, "mean", *dense)

    folder = save("tiny-qwen3-reranker", transformers.Qwen3ForCausalLM, "qwen", **DECODER, tie_word_embeddings=True)
    (folder / "chat_template.jinja").write_text(PAIR_TEMPLATE)
    opens_turn = {"chat_template": {"add_generation_prompt": True}}
    model = modules.Transformer(str(folder), transformer_task="text-generation", processing_kwargs=opens_turn)
    yes, no = model.tokenizer.convert_tokens_to_ids(["y", "n"])
    reranker = CrossEncoder(modules=[model, LogitScore(yes, no)], prompts={"web": "Judge"}, default_prompt_name="web")
    reranker.save(str(folder), create_model_card=False)
    padded = DECODER | LABELS | {"pad_token_id": 1}
    save("tiny-qwen3-classifier", transformers.Qwen3ForSequenceClassification, "roberta", **padded)


def record_tiny() -> dict[str, Any]:
    save_encoders()
    save_decoders()
    embedders = ["mpnet", "modernbert", "nomic", "deberta", "deberta-answerer", "qwen3-embedding", "embeddinggemma"]
    classifiers = ["mpnet", "modernbert", "deberta", "bart-entailment", "qwen3-classifier"]
    return {
        "Embed": [embed(f"weights/tiny-{name}") for name in embedders]
        + [embed("weights/tiny-qwen3-embedding", "query")],
        "Rerank": [rerank(f"weights/tiny-{name}") for name in ["modernbert", "qwen3-reranker"]],
        "Classify": [classify(f"weights/tiny-{name}") for name in classifiers],
    }


def embed_lengths(name: str) -> dict[str, Any]:
    """Embeds a text of 5 tokens and one of 2,000, or of as many as the model takes."""
    model = SentenceTransformer(name, device="cpu")
    model.max_seq_length = min(model.max_seq_length, 2000)
    texts = ["Hello there world", " ".join(f"{number}. {TEXTS[number % 5]}" for number in range(200))]
    lengths = [len(model.preprocess([text])["input_ids"][0]) for text in texts]
    return {"Model": name, "Texts": texts, "Tokens": lengths, "Vectors": rounded(model.encode(texts, batch_size=1))}


def main() -> None:
    torch.set_grad_enabled(False)
    if "--published" in sys.argv:
        names = ["sentence-transformers/all-mpnet-base-v2", "answerdotai/ModernBERT-base"]
        (OUT / "lengths.json").write_text(json.dumps([embed_lengths(name) for name in names]) + "\n")
    else:
        (OUT / "families.json").write_text(json.dumps({"Query": QUERY, "Texts": TEXTS} | record_tiny()) + "\n")


if __name__ == "__main__":
    main()
