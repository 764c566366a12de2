package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline/internal/life"
)

// Warnings has report called with what should be known about the model's files, as [loader.Warnings] does.
func Warnings(report func(error)) Option { return loading(loader.Warnings(report)) }

// resources are what a task holds from opening its model until it is closed. Every task embeds them.
type resources struct {
	options    options
	device     *device.Device
	checkpoint *loader.Checkpoint // nil for a user's own model
	config     []byte             // the checkpoint's config.json
	life       *life.Life
}

func newResources(opts []Option) (*resources, error) {
	o, err := collectOptions(opts)
	return &resources{options: o, device: o.device, life: life.New(o.Overflows)}, err
}

func (*resources) isTask() {}

// Device returns the device that the model runs on.
func (r *resources) Device() *device.Device { return r.device }

// CheckFiles implements [Task].
func (r *resources) CheckFiles() error {
	if r.checkpoint == nil {
		return nil
	}
	return r.checkpoint.CheckFiles()
}

// Close ends the work in progress with [ErrClosed], and at once gives back the weights that the task has loaded.
// A model that you built and passed in is left as it is.
func (r *resources) Close() error { return r.life.Close() }

// open opens a checkpoint and a device, and has build make a task of them. If that fails, it closes both.
func open[T Task](ctx context.Context, name string, opts []Option, build func(*resources) (T, error)) (task T, err error) {
	r, err := newResources(opts)
	if err != nil {
		return task, err
	}
	o := r.options
	if o.trial != nil { // Both it and the device are the caller's.
		r.checkpoint = o.trial
		if r.config, err = o.trial.Config(ctx); err != nil {
			return task, err
		}
		return build(r)
	}
	if r.checkpoint, err = loader.Open(ctx, name, append(o.loader, loader.InPlace())...); err != nil {
		return task, err
	}
	r.life.Defer(r.checkpoint.Close)
	defer func() {
		if err != nil {
			_ = r.Close() // The first error is the one to report.
		}
	}()
	if r.config, err = r.checkpoint.Config(ctx); err != nil {
		return task, err
	}
	if r.device == nil {
		if r.device, err = device.Open("auto", device.Threads(o.threads)); err != nil {
			return task, err
		}
		r.life.Defer(r.device.Close)
	}
	return build(r)
}

// own returns the resources of a user's own model, whose weights are on dev. They need no closing.
func own(dev *device.Device, opts []Option) (*resources, error) {
	if dev == nil {
		return nil, invalid("the model's device is nil")
	}
	return newResources(append(slices.Clip(opts), Device(dev)))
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
