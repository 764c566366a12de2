package loader

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/loader/internal/llamacpp"
)

// GGUFOptions are the settings of [Checkpoint.SaveGGUF].
type GGUFOptions struct {
	// Progress, if not nil, is told how many bytes have been written, and roughly how many there will be.
	Progress func(done, total int64)
}

// SaveGGUF writes the model, with the effects of [Quantize] and [LoRA], as a GGUF file that llama.cpp runs.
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
	if source.Text, err = c.describeText(ctx); err != nil {
		return nil, err
	}
	modules, err := c.modules(ctx)
	if err != nil {
		return nil, err
	}
	for _, module := range modules {
		switch kind := strings.TrimPrefix(path.Ext(module.Type), "."); kind {
		case "Pooling":
			source.Pooling, err = c.ReadFile(ctx, path.Join(module.Path, configFile))
		case "Transformer", "Normalize":
		default:
			err = fmt.Errorf("%s: GGUF cannot express its %s stage; quantise it as it loads instead", c.name, kind)
		}
		if err != nil {
			return nil, err
		}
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

func (c *Checkpoint) describeText(ctx context.Context) (llamacpp.Text, error) {
	t, tokenizerErr := c.Tokenizer(ctx)
	data, dataErr := c.tokenizerJSON(ctx)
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
		Tokenizer: t, JSON: data, Special: settings.special, Template: template, StopIDs: generation.StopIDs, Sampling: sampling,
	}
	return text, cmp.Or(tokenizerErr, optional(dataErr), settingsErr, optional(templateErr), generationErr)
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
