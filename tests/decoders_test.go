package tests

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/gpt2"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Tolerances on logits, whose standard deviation is about 1.5.
const (
	logitTolerance = 1e-4
	farTolerance   = 1e-3 // the last bit of a frequency, times a position in the thousands
	f16Tolerance   = 2e-2 // keys and values rounded to 11 bits
)

// recordedEvery is the spacing of the logits that reference/decoders.py keeps of each row.
const recordedEvery = 40

func init() {
	deviceChecks["decoders"] = func(t *testing.T, dev *device.Device) {
		for _, c := range decoderCases() {
			if c.Name == "far-llama" && dev.String() != "cpu" {
				continue // It takes a simulated GPU long, and the other far cases reach the thousands too.
			}
			t.Run(c.Name, func(t *testing.T) { c.open(t, dev).checkOnePass(t) })
		}
	}
}

// A decoderCase is a checkpoint of weights/ with changes to its config.json.
type decoderCase struct {
	Name, Checkpoint string
	Changes          map[string]any
	Removed          []string
}

func decoderCases() (cases []decoderCase) {
	must(0, json.Unmarshal(must(os.ReadFile("testdata/decoders/cases.json")), &cases))
	return cases
}

func decoderCaseNamed(name string) decoderCase {
	cases := decoderCases()
	return cases[slices.IndexFunc(cases, func(c decoderCase) bool { return c.Name == name })]
}

// files returns the case's config.json and weights.
func (c decoderCase) files(t *testing.T) (map[string]any, nn.Source) {
	checkpoint := must(loader.Open(t.Context(), "../weights/"+c.Checkpoint))
	t.Cleanup(func() { checkpoint.Close() })
	var config map[string]any
	must(0, json.Unmarshal(must(checkpoint.Config(t.Context())), &config))
	for _, key := range c.Removed {
		delete(config, key)
	}
	maps.Copy(config, c.Changes)
	return config, must(checkpoint.Weights(t.Context()))
}

// loadDecoder builds a model whose context holds at least the given number of tokens.
func loadDecoder(config map[string]any, weights nn.Source, dev *device.Device, tokens int) (models.LanguageModel, error) {
	data := must(json.Marshal(config))
	if config["model_type"] == "gpt2" {
		c := must(gpt2.ParseConfig(data))
		return nn.Load(weights, dev, func(p nn.Params) *gpt2.Model { return gpt2.Load(p, c) })
	}
	c := must(llama.ParseConfig(data))
	c.ContextLength = max(c.ContextLength, tokens)
	return nn.Load(weights, dev, func(p nn.Params) *llama.Model { return llama.Load(p, c) })
}

// A decoderReference is a model with what transformers computes for one sequence.
type decoderReference struct {
	model     models.LanguageModel
	dev       *device.Device
	ids       []int
	first     int       // the first position whose logits were recorded
	recorded  []float32 // [positions from first, columns]
	columns   int
	last      []float32 // every logit of the last position
	tolerance float64
}

func (c decoderCase) open(t *testing.T, dev *device.Device) *decoderReference {
	config, weights := c.files(t)
	return c.openWith(t, config, weights, dev)
}

func (c decoderCase) openWith(t *testing.T, config map[string]any, weights nn.Source, dev *device.Device) *decoderReference {
	want := must(loader.LoadTensors("testdata/decoders/"+c.Name+".safetensors", device.CPU()))
	r := &decoderReference{
		dev:       dev,
		ids:       tensor.ToSlice[int](want["ids"]),
		first:     want["ids"].Len() - want["logits"].Dim(0),
		recorded:  tensor.ToSlice[float32](want["logits"]),
		columns:   want["logits"].Dim(1),
		last:      tensor.ToSlice[float32](want["last"]),
		tolerance: logitTolerance,
	}
	if strings.HasPrefix(c.Name, "far-") {
		r.tolerance = farTolerance
	}
	var err error
	if r.model, err = loadDecoder(config, weights, dev, len(r.ids)); err != nil {
		t.Fatal(err)
	}
	return r
}

// forward runs one step and returns its logits.
func (r *decoderReference) forward(ids []int, sequences ...nn.Sequence) (logits []float32) {
	tensor.Within(r.dev, func(scope tensor.Place) {
		x := tensor.FromSlice(scope, ids)
		logits = tensor.ToSlice[float32](r.model.Forward(x, nn.NewStep(x, sequences...)))
	})
	return logits
}

// compare checks rows of logits against the reference's for positions lo up to hi.
func (r *decoderReference) compare(t *testing.T, logits []float32, lo, hi int) {
	t.Helper()
	var got []float32
	for i := 0; i < len(logits); i += recordedEvery { // The vocabulary is a multiple of the spacing.
		got = append(got, logits[i])
	}
	requireWithin(t, "logits", got, r.recorded[(lo-r.first)*r.columns:(hi-r.first)*r.columns], r.tolerance)
	if hi == len(r.ids) {
		requireWithin(t, "last row", logits[len(logits)-len(r.last):], r.last, r.tolerance)
	}
}

func (r *decoderReference) checkOnePass(t *testing.T) {
	r.compare(t, r.forward(r.ids, nn.Sequence{Tokens: len(r.ids), SkipOutputs: r.first}), r.first, len(r.ids))
}
