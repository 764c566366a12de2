package catalog

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"time"

	"github.com/wick/wick/pipeline"
)

// A Task is what a model is served for, named as by [pipeline.Tasks].
type Task string

// The tasks that have routes.
const (
	Generate   Task = "generate"
	Embed      Task = "embed"
	Rerank     Task = "rerank"
	Classify   Task = "classify"
	Tag        Task = "tag"
	Answer     Task = "answer"
	Transcribe Task = "transcribe"
)

// routes has the main route of each task.
var routes = map[Task]string{
	Generate: "/v1/chat/completions", Embed: "/v1/embeddings", Rerank: "/v1/rerank", Classify: "/v1/classify",
	Tag: "/v1/tag", Answer: "/v1/answer", Transcribe: "/v1/audio/transcriptions",
}

// prototypes say what type a task will have once it is loaded.
var prototypes = map[Task]pipeline.Task{
	Generate: (*pipeline.Generator)(nil), Embed: (*pipeline.Embedder)(nil), Rerank: (*pipeline.Reranker)(nil),
	Classify: (*pipeline.Classifier)(nil), Transcribe: (*pipeline.Transcriber)(nil),
	Tag: (*pipeline.Tagger)(nil), Answer: (*pipeline.Answerer)(nil),
}

// kindOf returns "" for a task that has no route.
func kindOf(task pipeline.Task) Task {
	for kind, prototype := range prototypes {
		if reflect.TypeOf(task) == reflect.TypeOf(prototype) {
			return kind
		}
	}
	return ""
}

func errUnserved(name string) error {
	return fmt.Errorf("%s cannot be served: there are routes for language, embedding, reranking, "+
		"classifying, tagging, answering and speech models", name)
}

// Info describes a model, whether or not it is loaded. What is not known is zero: of a task that a program has
// opened itself, most of it.
type Info struct {
	Name string
	Task Task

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
	Chats, Reasons  bool
	Sees            bool // it takes images in a chat

	Loaded  bool
	OnGPU   bool
	Memory  int64     // bytes that it counts for, while it is loaded
	Expires time.Time // when it will be unloaded unless it is used; zero if it stays
}

// addTask adds what a loaded model says of itself.
func (info *Info) addTask(task pipeline.Task) {
	if info.Task = kindOf(task); info.Task == "" {
		return
	}
	info.Loaded, info.OnGPU = true, !task.Device().IsCPU()
	if g, ok := task.(*pipeline.Generator); ok {
		info.ContextLength, info.Reasons = g.Info().ContextLength, g.Reasons()
	}
}

// info has no Task for a model that cannot be served.
func (c *Catalog) info(e *entry) Info {
	d, _ := e.describe()
	info := d.Info
	info.Name = e.Name
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := e.current; s != nil && s.task != nil {
		info.addTask(s.task)
		if info.Memory = max(s.memory, d.loadedBytes); !e.Preload && s.keepAlive >= 0 {
			if info.Expires = s.lastUsed.Add(s.keepAlive); s.holders > 0 {
				info.Expires = time.Now().Add(s.keepAlive)
			}
		}
	}
	return info
}

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}
