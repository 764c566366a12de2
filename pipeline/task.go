package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
)

// A Task is a [*Generator], [*Embedder], [*Reranker], [*Classifier], [*Transcriber] or [*Codec]. Later releases may
// add others.
type Task interface {
	// Device returns the device that the model runs on.
	Device() *device.Device
	// Close ends the work in progress with [ErrClosed], and releases the model.
	Close() error

	isTask() // Only this package implements Task, so it can gain methods.
}

func (*Generator) isTask()   {}
func (*Embedder) isTask()    {}
func (*Reranker) isTask()    {}
func (*Classifier) isTask()  {}
func (*Transcriber) isTask() {}
func (*Codec) isTask()       {}

// Open opens a model for the task that its config.json says it was made for or, given an [Architecture], for the
// task whose interface that implements.
func Open(ctx context.Context, name string, opts ...Option) (Task, error) {
	o, err := collectOptions(opts)
	if err != nil {
		return nil, err
	}
	config, err := peekConfig(ctx, name, o)
	if err != nil {
		return nil, err
	}
	var head struct {
		Architectures []string          `json:"architectures"`
		Labels        map[string]string `json:"id2label"`
		NumLabels     int               `json:"num_labels"`
	}
	_ = json.Unmarshal(config, &head) // The model's own parser names whatever is malformed.
	classifies := slices.ContainsFunc(head.Architectures, func(a string) bool { return strings.HasSuffix(a, "ForSequenceClassification") })
	if o.architecture != nil {
		classifies = classifiers.covers(config, o)
	}

	switch {
	case classifies && max(len(head.Labels), head.NumLabels) == 1:
		return orNil(OpenReranker(ctx, name, opts...))
	case classifies:
		return orNil(OpenClassifier(ctx, name, opts...))
	case languageModels.covers(config, o):
		return orNil(OpenGenerator(ctx, name, opts...))
	case encoders.covers(config, o):
		return orNil(OpenEmbedder(ctx, name, opts...))
	case speechModels.covers(config, o):
		return orNil(OpenTranscriber(ctx, name, opts...))
	case audioCodecs.covers(config, o):
		return orNil(OpenCodec(ctx, name, opts...))
	case o.architecture != nil:
		return nil, invalid("%v implements none of the interfaces in package models", o.builds)
	default:
		return nil, fmt.Errorf("%s: %w: a model of type %q; choose one of type %s, %s, %s or %s",
			name, errors.ErrUnsupported, modelType(config), languageModels.types(), encoders.types(), speechModels.types(), audioCodecs.types())
	}
}

func peekConfig(ctx context.Context, name string, o options) ([]byte, error) {
	checkpoint, err := loader.Open(ctx, name, o.loader...)
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	return checkpoint.Config(ctx)
}

// orNil keeps a nil pointer out of the interface.
func orNil(task Task, err error) (Task, error) {
	if err != nil {
		return nil, err
	}
	return task, nil
}
