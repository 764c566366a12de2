package tests

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/decodertest"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/gpt2"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
)

const (
	logitTolerance = decodertest.Tolerance
	farTolerance   = 1e-3 // the last bit of a frequency, times a position in the thousands
)

func init() {
	deviceChecks["decoders"] = func(t *testing.T, dev *device.Device) {
		for _, c := range decoderCases() {
			if c.Name == "far-llama" && !dev.IsCPU() {
				continue // It takes a simulated GPU long, and the other far cases reach the thousands too.
			}
			t.Run(c.Name, func(t *testing.T) { c.open(t, dev).CheckOnePass(t) })
		}
	}
}

// A decoderCase is a checkpoint of weights/ with changes to its config.json.
type decoderCase struct {
	Name, Checkpoint string
	Changes          map[string]any
	Unwritable       string // if not empty, the cause for which it cannot be saved as GGUF
	Removed          []string
	Window           *int // if not nil, its sliding window or 0, and the case goes through the whole suite
}

func decoderCases() (cases []decoderCase) {
	for _, file := range must(filepath.Glob("testdata/decoders/cases/*.json")) {
		var family []decoderCase
		must(0, json.Unmarshal(must(os.ReadFile(file)), &family))
		cases = append(cases, family...)
	}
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

func (c decoderCase) open(t *testing.T, dev *device.Device) *decodertest.Reference {
	config, weights := c.files(t)
	return c.openWith(t, config, weights, dev)
}

func (c decoderCase) openWith(t *testing.T, config map[string]any, weights nn.Source, dev *device.Device) *decodertest.Reference {
	r := decodertest.Open(t, "testdata/decoders/"+c.Name+".safetensors", dev)
	if strings.HasPrefix(c.Name, "far-") {
		r.Tolerance = farTolerance
	}
	var err error
	if r.Model, err = loadDecoder(config, weights, dev, len(r.IDs)); err != nil {
		t.Fatal(err)
	}
	return r
}
