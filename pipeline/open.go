package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
)

// resources are what a task holds from opening its model until it is closed.
type resources struct {
	options    options
	device     *device.Device
	checkpoint *loader.Checkpoint // nil for a user's own model
	config     []byte             // the checkpoint's config.json
	close      func() error       // safe to call twice
}

// open opens a checkpoint and a device, and has build make a task of them. If that fails, it closes both.
func open[T Task](ctx context.Context, name string, opts []Option, build func(*resources) (T, error)) (task T, err error) {
	o, err := collectOptions(opts)
	if err != nil {
		return task, err
	}
	r := &resources{options: o, device: o.device}
	if r.checkpoint, err = loader.Open(ctx, name, o.loader...); err != nil {
		return task, err
	}
	r.close = sync.OnceValue(func() error {
		if r.device == o.device { // It is the caller's, or was never opened.
			return r.checkpoint.Close()
		}
		return errors.Join(r.device.Close(), r.checkpoint.Close())
	})
	defer func() {
		if err != nil {
			_ = r.close() // The first error is the one to report.
		}
	}()
	if r.config, err = r.checkpoint.Config(ctx); err != nil {
		return task, err
	}
	if r.device == nil {
		if r.device, err = device.Open("auto", device.Threads(o.threads)); err != nil {
			return task, err
		}
	}
	return build(r)
}

// own returns the resources of a user's own model, whose weights are on dev. They need no closing.
func own(dev *device.Device, opts []Option) (*resources, error) {
	if dev == nil {
		return nil, invalid("the model's device is nil")
	}
	o, err := collectOptions(opts)
	return &resources{options: o, device: dev, close: func() error { return nil }}, err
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
	build, err := a.choose(r.config)
	if err != nil {
		return model, fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, load := range meanwhile {
		group.Go(func() error { return load(ctx) })
	}
	group.Go(func() error {
		weights, err := r.checkpoint.Weights(ctx)
		if err != nil {
			return err
		}
		if model, err = nn.Load(weights, r.device, build); err != nil {
			return fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
		}
		return nil
	})
	err = group.Wait()
	return model, err
}

func (a architectures[Model]) choose(config []byte) (func(nn.Params) Model, error) {
	name := modelType(config)
	if prepare, ok := a.byType[name]; ok {
		return prepare(config)
	}
	known := a.types()
	if name == "" {
		return nil, fmt.Errorf("config.json names no model_type; for %s it must be one of %s", a.task, known)
	}
	return nil, fmt.Errorf("%w: %s with a model of type %q; choose one of type %s", errors.ErrUnsupported, a.task, name, known)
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

func (r *resources) readJSON(ctx context.Context, name string, into any) error {
	data, err := r.checkpoint.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %s: %w", r.checkpoint.Name(), name, err)
	}
	return nil
}

// readSettings is readJSON for a file that the model need not have.
func (r *resources) readSettings(ctx context.Context, name string, into any) error {
	if err := r.readJSON(ctx, name, into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
