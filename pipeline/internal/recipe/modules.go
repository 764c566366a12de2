package recipe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const maxModules = 256 // A router can list itself.

// The features, which are the named values that modules pass on.
const (
	tokenFeature    = "token_embeddings"   // [tokens, width]
	sentenceFeature = "sentence_embedding" // [texts, width]
	scoreFeature    = "scores"             // [texts, labels]
	logitFeature    = "causal_logits"      // [texts, vocabulary]
)

// An entry is a module as modules.json lists it.
type entry struct{ Path, Type string }

// class returns the name of one of sentence-transformers' own classes, whose Python module changes from version to
// version, or else the whole name.
func (e entry) class() string {
	if !strings.HasPrefix(e.Type, "sentence_transformers.") {
		return e.Type
	}
	return className(e.Type)
}

func className(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }

// A layer maps one feature of a batch to another.
type layer func(x *tensor.Tensor, b *Batch) *tensor.Tensor

// A module is a layer between two features, or a router.
type module struct {
	entry
	input, output string
	width         int                   // of the output, if the settings say
	build         func(nn.Params) layer // nil for a module without weights
	forward       layer
	router        *router
}

// A settings is the folder of a module that is being read.
type settings struct {
	ctx        context.Context
	checkpoint *loader.Checkpoint
	folder     string
}

func (s settings) read(name string, into any) error {
	return readJSON(s.ctx, s.checkpoint, path.Join(s.folder, name), into)
}

func (s settings) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", s.checkpoint.Name(), s.folder, err)
}

func (r *Recipe) readModules(ctx context.Context, c *loader.Checkpoint, entries []entry) (err error) {
	if entries[0].class() != "Transformer" {
		return fmt.Errorf("%s: %s: %w", c.Name(), modulesFile,
			unsupported("a %s as the first module, which must be sentence-transformers' Transformer", entries[0].Type))
	}
	if err := r.readTransformer(ctx, c); err != nil {
		return err
	}
	if r.modules, err = r.readEach(ctx, c, entries[1:], new(int)); err != nil {
		return err
	}
	features := map[string]bool{r.output.feature: true}
	err = checkInputs(r.modules, features)
	if err == nil && !features[r.result()] && (r.kind == Scoring || !features[tokenFeature]) {
		err = fmt.Errorf("no module gives the %s", r.result())
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", c.Name(), modulesFile, err)
	}
	return nil
}

func (r *Recipe) readEach(ctx context.Context, c *loader.Checkpoint, entries []entry, count *int) ([]*module, error) {
	var modules []*module
	for _, e := range entries {
		if *count++; *count > maxModules {
			return nil, fmt.Errorf("%s has over %d modules", c.Name(), maxModules)
		}
		m, s := &module{entry: e, input: sentenceFeature, output: sentenceFeature}, settings{ctx, c, e.Path}
		var err error
		switch e.class() {
		case "Dropout": // acts only in training
			continue
		case "Pooling":
			err = m.readPooling(s, r.pooling)
		case "Dense":
			err = m.readDense(s)
		case "LayerNorm":
			err = m.readLayerNorm(s)
		case "Normalize":
			err = m.readNormalize(s)
		case "WeightedLayerPooling":
			err = m.readLayerPooling(s, &r.output)
		case "WordWeights":
			err = m.readWordWeights(s)
		case "LogitScore":
			err = m.readLogitScore(s)
		case "CNN":
			err = m.readCNN(s)
		case "Router", "Asym":
			readRoute := func(route []entry) ([]*module, error) { return r.readEach(ctx, c, route, count) }
			m.router, err = readRouter(s, readRoute)
		default:
			err = fmt.Errorf("%s: %s: %w", c.Name(), modulesFile, unsupported("a %s after the encoder", e.Type))
		}
		if err != nil {
			return nil, err
		}
		modules, r.all = append(modules, m), append(r.all, m)
	}
	return modules, nil
}

// checkInputs sees that each module's input is among the features so far, and adds its output to them.
func checkInputs(modules []*module, features map[string]bool) error {
	for _, m := range modules {
		switch {
		case m.router != nil:
			before := maps.Clone(features)
			for _, route := range m.router.routes {
				after := maps.Clone(before)
				if err := checkInputs(route, after); err != nil {
					return err
				}
				maps.Copy(features, after)
			}
		case features[m.input]:
			features[m.output] = true
		case m.class() != "Normalize": // which passes over what is not there
			return fmt.Errorf("%s needs the %s, which no module before it gives", m.Path, m.input)
		}
	}
	return nil
}

func (m *module) load(ctx context.Context, c *loader.Checkpoint, dev *device.Device) error {
	if m.build == nil {
		return nil
	}
	weights, err := c.ReadTensors(ctx, path.Join(m.Path, "model.safetensors"), dev)
	if isAbsent(err) {
		pickled, pickleErr := c.ReadTensors(ctx, path.Join(m.Path, "pytorch_model.bin"), dev)
		if !isAbsent(pickleErr) {
			weights, err = pickled, pickleErr
		}
	}
	if isAbsent(err) && m.loadWithin(ctx, c, dev) {
		return nil
	}
	if err != nil {
		return err
	}
	m.forward, err = nn.Load(tensors(weights), dev, m.build)
	return settings{ctx, c, m.Path}.blame(err)
}

// loadWithin reports whether the module's weights are among the model's own, under its path, as in a GGUF file.
func (m *module) loadWithin(ctx context.Context, c *loader.Checkpoint, dev *device.Device) bool {
	weights, err := c.Weights(ctx)
	if err == nil {
		m.forward, err = nn.Load(weights, dev, func(p nn.Params) layer { return m.build(p.Sub(m.Path)) })
	}
	return err == nil
}

// isAbsent reports whether a file does not exist, or cannot be had offline.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, loader.ErrOffline)
}

// tensors is an nn.Source of weights that are already on their device.
type tensors map[string]*tensor.Tensor

func (t tensors) Names() []string { return slices.Collect(maps.Keys(t)) }

func (t tensors) Tensor(name string, _ *device.Device) (*tensor.Tensor, error) { return t[name], nil }
