// Package loader turns a hub name, a folder or a file into a [Checkpoint]: a model's config, tokenizer, chat
// template and weights. Start with [Open].
//
// Whatever the file format, a checkpoint presents the model as transformers would: its config.json, and weights
// under transformers' names and layouts. Weights are mapped from their files, not read.
//
// Hub files are downloaded when first asked for, into the cache that Python's huggingface_hub uses. The variables
// HF_HOME, HF_HUB_CACHE, HF_TOKEN, HF_ENDPOINT and HF_HUB_OFFLINE mean what they mean there. A cached model opens
// without any request; [Pull] brings it up to date.
//
// [LoadTensors] and [SaveTensors] read and write plain safetensors files.
package loader
