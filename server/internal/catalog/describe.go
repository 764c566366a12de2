package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

// A description is what a model's settings and the headers of its files say.
type description struct {
	Info
	loadedBytes int64 // of its weights and its tokenizer, and of its draft's
	tokenBytes  int64 // roughly, of a token in its KV cache; 0 if that is not known
}

// describe adds to what is known of the model. It reads no weights.
func (s *Source) describe(ctx context.Context, d description, withTask bool) (description, error) {
	files, err := s.checkpoint(ctx, s.Model, loader.Quantize(s.Quant), loader.LoRA(s.LoRA), loader.Projector(s.Projector))
	if err != nil {
		return d, err
	}
	defer files.Close()
	if err := d.addFiles(ctx, files); err != nil {
		return d, err
	}
	d.Digest, d.Size = digest(d.Digest, d.Size, s.Model, s.Quant, s.LoRA, s.ChatTemplate), cmp.Or(d.Size, d.loadedBytes)
	comesQuantized := s.Quant == "" && mixName.MatchString(d.Quantization) // Ollama's files have no extension.
	if d.Format = "safetensors"; comesQuantized || strings.Contains(strings.ToLower(s.Model), "gguf") {
		d.Format = "gguf"
	}
	d.Quantization = strings.ToUpper(cmp.Or(s.Quant, mixName.FindString(s.Model), d.Quantization))
	if template, err := files.ChatTemplate(ctx); err == nil {
		d.Template = template.Source()
	}
	d.Template = cmp.Or(s.ChatTemplate, d.Template)
	d.Chats, d.Reasons = d.Template != "", mentionsThoughts.MatchString(d.Template)
	d.Sees = d.Chats && pipeline.CheckVision(ctx, files) == nil

	if s.Draft != "" {
		if err := s.describeDraft(ctx, &d); err != nil {
			return d, fmt.Errorf("its draft: %w", err)
		}
	}
	if !withTask {
		return d, nil
	}
	tasks, err := pipeline.Tasks(ctx, files, append(slices.Clip(s.Options), pipeline.ChatTemplate(s.ChatTemplate))...)
	if err != nil {
		return d, err
	}
	if tasks[0] == "classify-images" { // which has no route, so the model is served for its embeddings
		tasks[0] = string(Embed)
	}
	if prototypes[Task(tasks[0])] == nil {
		return d, errUnserved(s.Name)
	}
	d.Task = Task(tasks[0])
	return d, nil
}

var (
	mixName          = regexp.MustCompile(`(?i)\bI?Q\d_[0-9KXSML_]+\b`)
	transposedOnLoad = regexp.MustCompile(`\.c_(attn|proj|fc)\.weight$`) // GPT-2's matrices, which are held twice
	mentionsThoughts = regexp.MustCompile(`think|<\|channel`)
)

func (s *Source) describeDraft(ctx context.Context, d *description) error {
	mix, err := s.draftMix(ctx)
	if err != nil {
		return err
	}
	files, err := s.checkpoint(ctx, s.Draft, loader.Quantize(mix))
	if err != nil {
		return err
	}
	defer files.Close()
	var draft description
	err = draft.addFiles(ctx, files)
	d.loadedBytes, d.tokenBytes = d.loadedBytes+draft.loadedBytes, d.tokenBytes+draft.tokenBytes
	return err
}

func (d *description) addFiles(ctx context.Context, files *loader.Checkpoint) error {
	config, err := files.Config(ctx)
	if err != nil {
		return err
	}
	tensors, err := files.Describe(ctx)
	if err != nil {
		return err
	}
	d.addConfig(config)
	bytesOf := map[string]int{}
	for _, t := range tensors {
		count := int64(1)
		for _, n := range t.Shape {
			count *= int64(n)
		}
		d.Parameters, d.loadedBytes = d.Parameters+count, d.loadedBytes+int64(t.Bytes)
		if bytesOf[t.DType.String()] += t.Bytes; transposedOnLoad.MatchString(t.Name) {
			d.loadedBytes += int64(t.Bytes)
		}
	}
	for _, dtype := range slices.Sorted(maps.Keys(bytesOf)) {
		if bytesOf[dtype] > bytesOf[d.Quantization] {
			d.Quantization = dtype
		}
	}
	return nil
}

// addConfig reads the sizes that most families name alike. No answer depends on them.
func (d *description) addConfig(config []byte) {
	type sizes map[string]any
	var outer sizes
	_ = json.Unmarshal(config, &outer) // The model's own parser names whatever is malformed.
	text, _ := outer["text_config"].(map[string]any)
	size := func(keys ...string) int64 {
		for _, key := range keys {
			for _, in := range []sizes{text, outer} {
				if n, _ := in[key].(float64); n > 0 {
					return int64(n)
				}
			}
		}
		return 0
	}
	d.Family, _ = outer["model_type"].(string)
	width, heads := size("hidden_size", "n_embd", "d_model", "dim"), max(size("num_attention_heads", "n_head"), 1)
	d.EmbeddingLength, d.ContextLength = int(width), int(size("max_position_embeddings", "n_positions"))

	const keyAndValueInF16 = 4
	layer := cmp.Or(size("num_key_value_heads"), heads) * cmp.Or(size("head_dim"), width/heads)
	// An encoder-decoder's cache is mostly its memory's.
	if !slices.Contains([]string{"bart", "marian", "mt5", "t5", "whisper"}, d.Family) {
		d.tokenBytes = keyAndValueInF16 * size("num_hidden_layers", "n_layer") * layer
	}
	const vocabularyBytes = 400 // for each token, in the tokenizer and in the index for masks
	d.loadedBytes += vocabularyBytes * size("vocab_size")
}
