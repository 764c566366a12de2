package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/tensor"
)

// Architecture builds the model with functions of your own, whatever model_type the checkpoint names. Everything
// else comes from the checkpoint as usual: the tokenizer, chat template, stop ids, sampling defaults and pooling.
//
// parse checks config.json before any weights are downloaded, and load runs inside [nn.Load]. Model must implement
// the task's interface in package models. Each built-in family has such a pair: llama.ParseConfig and llama.Load.
func Architecture[Config, Model any](parse func(configJSON []byte) (Config, error), load func(nn.Params, Config) Model) Option {
	return func(o *options) { o.architecture, o.builds = family[any](parse, load), reflect.TypeFor[Model]() }
}

// An architecture checks a config.json, and returns the function that builds its model from weights.
type architecture[Model any] func(config []byte) (build func(nn.Params) Model, err error)

// family makes an architecture of a model package's ParseConfig and Load, whose result must implement Model.
func family[Model, Config, Built any](parse func([]byte) (Config, error), load func(nn.Params, Config) Built) architecture[Model] {
	return func(data []byte) (func(nn.Params) Model, error) {
		config, err := parse(data)
		return func(p nn.Params) Model { return any(load(p, config)).(Model) }, err
	}
}

// architectures lists the models that can do one task.
type architectures[Model any] struct {
	task   string // for messages: "text generation"
	byType map[string]architecture[Model]
}

// load builds the checkpoint's model. It refuses an unsupported one before any weights are downloaded. Loading the
// tokenizer takes about as long as mapping the weights, so the task's other loads run meanwhile.
func (a architectures[Model]) load(ctx context.Context, r *resources, meanwhile ...func(context.Context) error) (model Model, err error) {
	build, err := a.choose(r.config, r.options)
	if err != nil {
		return model, fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, load := range meanwhile {
		group.Go(func() error { return load(ctx) })
	}
	if r.options.trial != nil {
		return model, cmp.Or(group.Wait(), errTrialPassed)
	}
	group.Go(func() error {
		weights, err := r.checkpoint.Weights(ctx)
		if err != nil {
			return err
		}
		if model, err = nn.Load(ownedWeights{weights, r.life}, r.device, build); err != nil {
			return fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
		}
		return nil
	})
	err = group.Wait()
	return model, err
}

// ownedWeights serves weights that are unloaded when a life ends.
type ownedWeights struct {
	*loader.Weights
	life *life.Life
}

func (w ownedWeights) Tensor(name string, dev *device.Device) (*tensor.Tensor, error) {
	t, err := w.Weights.Tensor(name, dev)
	if err == nil {
		w.life.Defer(func() error { t.Unload(); return nil })
	}
	return t, err
}

// covers reports whether the model that would be built is one for this task.
func (a architectures[Model]) covers(config []byte, o options) bool {
	if o.architecture != nil {
		return o.builds.Implements(reflect.TypeFor[Model]())
	}
	return a.byType[modelType(config)] != nil
}

func (a architectures[Model]) choose(config []byte, o options) (func(nn.Params) Model, error) {
	if o.architecture != nil {
		if !a.covers(config, o) {
			return nil, invalid("%s needs a %v, which %v is not", a.task, reflect.TypeFor[Model](), o.builds)
		}
		build, err := o.architecture(config)
		return func(p nn.Params) Model { return build(p).(Model) }, err
	}
	name := modelType(config)
	if prepare, ok := a.byType[name]; ok {
		return prepare(config)
	}
	known := a.types()
	if name == "" {
		return nil, fmt.Errorf("config.json names no model_type; for %s it must be one of %s", a.task, known)
	}
	var remark string
	if imageEncoders.byType[name] != nil || detectors.byType[name] != nil {
		remark = ", which takes pictures"
	}
	return nil, fmt.Errorf("%w: %s with a model of type %q%s; choose one of type %s",
		errors.ErrUnsupported, a.task, name, remark, known)
}

func (a architectures[Model]) types() string {
	return strings.Join(slices.Sorted(maps.Keys(a.byType)), ", ")
}

func modelType(config []byte) string {
	var fields struct {
		ModelType string `json:"model_type"`
	}
	_ = json.Unmarshal(config, &fields) // What is not a string names no type.
	return fields.ModelType
}
