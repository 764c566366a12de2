package catalog

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// Info describes a model, whether or not it is loaded. What is not known is zero: of a task that a program has
// opened itself, most of it.
type Info struct {
	Name    string
	Aliases []string
	Task    string // "generate", "embed", "rerank", "classify" or "transcribe"

	Modified time.Time // when its files were stored, or else when it was added
	Size     int64     // bytes in its files
	Digest   string    // 64 hexadecimal digits, which change when its files or settings do

	Format          string // "gguf" or "safetensors"
	Family          string // config.json's model_type
	Parameters      int64
	Quantization    string // as llama.cpp writes it: "Q4_K_M", "BF16"
	ContextLength   int
	EmbeddingLength int
	Template        string // the Jinja source of its chat template

	Loaded  bool
	OnGPU   bool
	Memory  int64     // bytes in its weights and caches, while it is loaded
	Expires time.Time // when it will be unloaded unless it is used; zero if it stays
}

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}
