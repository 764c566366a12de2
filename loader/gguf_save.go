package loader

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/internal/sentenceconfig"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/loader/internal/llamacpp"
)

// GGUFOptions are the settings of [Checkpoint.SaveGGUF].
type GGUFOptions struct {
	// Progress, if not nil, is told how many bytes have been written, and roughly how many there will be.
	Progress func(done, total int64)
}

// SaveGGUF writes the model, with the effects of [Quantize] and [LoRA], as a GGUF file that llama.cpp runs.
// Wick reads the same settings from the file as from the model; one that cannot be saved is an error.
// If SaveGGUF fails or is cancelled, a file that was already at path is left as it was.
func (c *Checkpoint) SaveGGUF(ctx context.Context, path string, opts GGUFOptions) error {
	// The file is opened first so that a wrong path shows before a long download.
	return atomicfile.Write(path, func(w io.Writer) error {
		model, err := c.asGGUF(ctx)
		if err != nil {
			return err
		}
		out := &meter{ctx: ctx, w: w, report: opts.Progress}
		for _, a := range model.Arrays {
			out.total += int64(a.Bytes())
		}
		return gguf.Write(out, model.Metadata, model.Arrays)
	})
}

func (c *Checkpoint) asGGUF(ctx context.Context) (*llamacpp.Model, error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	config, err := c.Config(ctx)
	if err != nil {
		return nil, err
	}
	if c.gguf {
		return c.rewriteGGUF(ctx)
	}
	if err := llamacpp.CheckExport(config); err != nil {
		return nil, c.named(err)
	}
	source := llamacpp.Source{Name: filepath.Base(c.name), Config: config, Mix: c.mix}
	source.Warn = func(err error) {
		if c.options.warn != nil {
			c.options.warn(c.named(err))
		}
	}
	if source.Text, err = c.describeText(ctx); err != nil {
		return nil, err
	}
	if source.Sentence, err = c.describeSentence(ctx); err != nil {
		return nil, err
	}
	weights, err := c.Weights(ctx)
	if err != nil {
		return nil, err
	}
	source.Weights = weights.arrays
	model, err := llamacpp.Export(source)
	return model, c.named(err)
}

func (c *Checkpoint) rewriteGGUF(ctx context.Context) (*llamacpp.Model, error) {
	weights, err := c.Weights(ctx)
	if err != nil {
		return nil, err
	}
	model, err := c.ggufHeader(ctx)
	if err != nil {
		return nil, err
	}
	return model.Rewrite(weights.arrays, c.mix)
}

func (c *Checkpoint) describeSentence(ctx context.Context) (s llamacpp.Sentence, err error) {
	modules, err := c.modules(ctx)
	for _, module := range modules {
		class := strings.TrimPrefix(path.Ext(module.Type), ".")
		s.Modules = append(s.Modules, class)
		if class == "Pooling" {
			err = cmp.Or(err, c.readJSON(ctx, path.Join(module.Path, configFile), &s.Pooling))
		}
	}
	err = cmp.Or(err,
		optional(c.readJSON(ctx, "config_sentence_transformers.json", &s.Model)),
		sentenceconfig.Read(ctx, c, &s.Transformer),
	)
	return s, err
}

func (c *Checkpoint) describeText(ctx context.Context) (llamacpp.Text, error) {
	t, tokenizerErr := c.Tokenizer(ctx)
	file, fileErr := c.tokenizerFile(ctx)
	settings, settingsErr := c.tokenizerSettings(ctx)
	template, templateErr := c.chatSource(ctx, settings)
	generation, generationErr := c.GenerationConfig(ctx)

	sampling := gguf.Metadata{}
	if generation.Sample {
		sampling["temp"], sampling["top_k"] = float32(1), int32(*generation.TopK)
		for key, value := range map[string]*float64{"temp": generation.Temperature, "top_p": generation.TopP, "min_p": generation.MinP} {
			if value != nil {
				sampling[key] = float32(*value)
			}
		}
	}
	if generation.RepetitionPenalty != nil {
		sampling["penalty_repeat"] = float32(*generation.RepetitionPenalty)
	}
	text := llamacpp.Text{
		Tokenizer: t, File: file, Special: settings.special, Template: template,
		StopIDs: generation.StopIDs, Sampling: sampling,
	}
	err := c.readJSON(ctx, "generation_config.json", &text.Generation)
	if errors.Is(err, fs.ErrNotExist) { // Older checkpoints keep these settings in config.json.
		err = c.readJSON(ctx, configFile, &text.Generation)
	}
	err = cmp.Or(err, optional(c.readJSON(ctx, tokenizerConfigFile, &text.Config)))
	return text, cmp.Or(err, tokenizerErr, fileErr, settingsErr, optional(templateErr), generationErr)
}

// meter reports what is written through it, and stops once its context is cancelled.
type meter struct {
	ctx         context.Context
	w           io.Writer
	report      func(done, total int64)
	done, total int64
}

func (m *meter) Write(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	if m.done += int64(len(p)); m.report != nil {
		m.report(min(m.done, m.total), m.total)
	}
	return m.w.Write(p)
}
