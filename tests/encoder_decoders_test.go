package tests

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// A translationCase is what an encoder-decoder generated in transformers.
type translationCase struct {
	Model, Prompt string
	PromptIDs     []int
	Request       map[string]any
	Answers       []generationCase
}

// translationCases returns those of a model, given by the last part of its name.
func translationCases(file, model string) (cases []translationCase) {
	must(0, json.Unmarshal(must(os.ReadFile("testdata/encoder_decoders/"+file+".json")), &cases))
	cases = slices.DeleteFunc(cases, func(c translationCase) bool { return path.Base(c.Model) != model })
	if len(cases) == 0 {
		panic("no cases for " + model)
	}
	return cases
}

func (c translationCase) options() []pipeline.GenerateOption {
	opts := []pipeline.GenerateOption{pipeline.LogProbs(0)}
	for key, option := range map[string]func(int) pipeline.GenerateOption{
		"num_beams": pipeline.Beams, "max_new_tokens": pipeline.MaxTokens, "min_new_tokens": pipeline.MinTokens,
		"no_repeat_ngram_size": pipeline.NoRepeatNGram,
	} {
		if n, ok := c.Request[key].(float64); ok {
			opts = append(opts, option(int(n)))
		}
	}
	if power, ok := c.Request["length_penalty"].(float64); ok {
		opts = append(opts, pipeline.LengthPenalty(power))
	}
	if on, ok := c.Request["early_stopping"].(bool); ok {
		opts = append(opts, pipeline.EarlyStopping(on))
	}
	return opts
}

func (c translationCase) check(t *testing.T, g *pipeline.Generator, tolerance float64, lookup bool) {
	t.Helper()
	tokens, texts := make([][]pipeline.Token, len(c.Answers)), make([]string, len(c.Answers))
	prompts, opts := []pipeline.Input{pipeline.TextInput(c.Prompt)}, append(c.options(), pipeline.PromptLookup(lookup))
	for piece, err := range g.Answers(t.Context(), prompts, len(c.Answers), opts...) {
		if must(piece, err).Finish != nil && !slices.Equal(piece.Finish.PromptIDs, c.PromptIDs) {
			t.Fatalf("%q is %v, want %v", c.Prompt, piece.Finish.PromptIDs, c.PromptIDs)
		}
		tokens[piece.Index] = append(tokens[piece.Index], piece.Token)
		texts[piece.Index] += piece.Text
	}
	for i, want := range c.Answers {
		requireTokens(t, tokens[i], want.IDs, want.LogProbs, tolerance)
		if texts[i] != want.Text {
			t.Errorf("%v: got %q, want %q", c.Request, texts[i], want.Text)
		}
	}
}

// checkTranslations runs the cases together, so that they share steps and encodings.
func checkTranslations(t *testing.T, name string, cases []translationCase, tolerance float64, opts ...pipeline.Option) {
	g := must(pipeline.OpenGenerator(t.Context(), name, slices.Insert(opts, 0, pipeline.KVDType(tensor.F32))...))
	t.Cleanup(func() { g.Close() })
	for i, c := range cases {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			c.check(t, g, tolerance, i%4 == 0)
		})
	}
}

func init() {
	deviceChecks["encoder-decoders"] = func(t *testing.T, dev *device.Device) {
		for _, name := range []string{"tiny-t5", "tiny-flan-t5", "tiny-mt5", "tiny-bart", "tiny-marian"} {
			t.Run(name, func(t *testing.T) {
				cases := translationCases("seeded", name)
				if !dev.IsCPU() { // The simulator is slow.
					cases = cases[1:2]
				}
				checkTranslations(t, "../weights/"+name, cases, logitTolerance, pipeline.Device(dev))
			})
		}
	}
}

func TestT5InGGUFMatchesTransformers(t *testing.T) {
	for _, name := range []string{"tiny-t5", "tiny-flan-t5"} {
		converted := "testdata/encoder_decoders/" + name + ".gguf"
		files := map[string]string{
			"converted by llama.cpp": converted,
			"saved":                  must(saveAsGGUF(t, openCheckpoint(t, "../weights/"+name))).Name(),
			"saved again":            must(saveAsGGUF(t, openCheckpoint(t, converted))).Name(),
		}
		for how, file := range files {
			t.Run(name+" "+how, func(t *testing.T) {
				checkTranslations(t, file, translationCases("seeded", name), logitTolerance)
			})
		}
	}
	_, err := saveAsGGUF(t, openCheckpoint(t, "../weights/tiny-mt5"))
	if err == nil || !strings.Contains(err.Error(), "relative_attention_max_distance") {
		t.Errorf("saving a reach that llama.cpp lacks: got %v", err)
	}
}

func checkRealTranslations(t *testing.T, name string) {
	cases := translationCases("real", path.Base(name))
	t.Run("f32 cache", func(t *testing.T) { checkTranslations(t, name, cases, 1e-3) })
	t.Run("f16 cache", func(t *testing.T) { checkTranslations(t, name, cases, 2e-2, pipeline.KVDType(tensor.F16)) })
}

func TestRealFlanT5(t *testing.T) {
	requireRealModels(t)
	checkRealTranslations(t, "google/flan-t5-small")
}

func TestLargeEncoderDecoders(t *testing.T) {
	requireLargeModels(t)
	for _, name := range []string{"google-t5/t5-small", "facebook/bart-large-cnn"} {
		t.Run(name, func(t *testing.T) { checkRealTranslations(t, name) })
	}
}
