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
	"github.com/wick/wick/pipeline/internal/recipe"
)

// A Task is a [*Generator], [*Embedder], [*Reranker], [*Classifier], [*Transcriber] or [*Codec]. Later releases may
// add others.
type Task interface {
	// Device returns the device that the model runs on.
	Device() *device.Device
	// CheckFiles returns an error if a file that the weights are read from has been cut short or has grown since it was
	// opened, after which the task fails or gives wrong results. It is quick.
	CheckFiles() error
	// Close ends the work in progress with [ErrClosed], and at once gives back the weights that the task has loaded.
	Close() error

	isTask() // Only this package implements Task, so it can gain methods.
}

// A taskKind is a task, by the name that [Tasks] gives it.
type taskKind struct {
	name string
	open func(ctx context.Context, name string, opts ...Option) (Task, error)
}

func kindOf[T Task](name string, open func(context.Context, string, ...Option) (T, error)) taskKind {
	return taskKind{name, func(ctx context.Context, name string, opts ...Option) (Task, error) {
		task, err := open(ctx, name, opts...)
		if err != nil {
			return nil, err // and no nil pointer in the interface
		}
		return task, nil
	}}
}

var (
	generating   = kindOf("generate", OpenGenerator)
	embedding    = kindOf("embed", OpenEmbedder)
	reranking    = kindOf("rerank", OpenReranker)
	classifying  = kindOf("classify", OpenClassifier)
	transcribing = kindOf("transcribe", OpenTranscriber)
	coding       = kindOf("codec", OpenCodec)
)

// Open opens a model for the task that its config.json says it was made for or, given an [Architecture], for the
// task whose interface that implements.
func Open(ctx context.Context, name string, opts ...Option) (Task, error) {
	o, err := collectOptions(opts)
	if err != nil {
		return nil, err
	}
	checkpoint, err := loader.Open(ctx, name, o.loader...)
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	kinds, err := kindsFor(ctx, checkpoint, o)
	if err != nil {
		return nil, err
	}
	return kinds[0].open(ctx, name, opts...)
}

// kindsFor returns the task that a checkpoint was made for, and then those that it may serve too.
func kindsFor(ctx context.Context, checkpoint *loader.Checkpoint, o options) ([]taskKind, error) {
	config, err := checkpoint.Config(ctx)
	if err != nil {
		return nil, err
	}
	var head struct {
		Architectures []string          `json:"architectures"`
		Labels        map[string]string `json:"id2label"`
		NumLabels     int               `json:"num_labels"`
	}
	_ = json.Unmarshal(config, &head) // The model's own parser names whatever is malformed.
	classifies := slices.ContainsFunc(head.Architectures, func(a string) bool {
		return strings.HasSuffix(a, "ForSequenceClassification")
	})
	if o.architecture != nil {
		classifies = classifiers.covers(config, o)
	}

	switch {
	case classifies && max(len(head.Labels), head.NumLabels) == 1:
		return []taskKind{reranking, classifying, embedding}, nil
	case classifies:
		return []taskKind{classifying, embedding}, nil
	case languageModels.covers(config, o):
		return []taskKind{generating}, nil
	case encoders.covers(config, o) && recipe.IsCrossEncoder(ctx, checkpoint):
		return []taskKind{reranking, embedding}, nil
	case encoders.covers(config, o):
		return []taskKind{embedding}, nil
	case speechModels.covers(config, o):
		return []taskKind{transcribing}, nil
	case audioCodecs.covers(config, o):
		return []taskKind{coding}, nil
	case o.architecture != nil:
		return nil, invalid("%v implements none of the interfaces in package models", o.builds)
	default:
		return nil, fmt.Errorf("%s: %w: a model of type %q; choose one of type %s, %s, %s or %s",
			checkpoint.Name(), errors.ErrUnsupported, modelType(config),
			languageModels.types(), encoders.types(), speechModels.types(), audioCodecs.types())
	}
}
