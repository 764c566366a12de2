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

// A Task is a [*Generator], [*Embedder], [*Reranker], [*Classifier], [*Tagger], [*Answerer], [*Transcriber], [*Codec],
// [*ImageClassifier] or [*Detector]. Later releases may add others.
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

// taskKinds lists the tasks. A checkpoint was made for the first that suits it.
var taskKinds = []taskKind{
	kindOf("rerank", OpenReranker, func(c candidate) bool { return c.classifies && c.labels == 1 || c.isCrossEncoder }),
	kindOf("classify", OpenClassifier, func(c candidate) bool { return c.classifies }),
	kindOf("tag", OpenTagger, func(c candidate) bool { return c.tags }),
	kindOf("answer", OpenAnswerer, func(c candidate) bool { return c.answers }),
	kindOf("generate", OpenGenerator, func(c candidate) bool { return c.generates }),
	kindOf("embed", OpenEmbedder, func(c candidate) bool { return c.classifies || c.encodes }),
	kindOf("classify-images", OpenImageClassifier, func(c candidate) bool {
		return classifiesImages(c.config, c.options)
	}),
	kindOf("embed", OpenEmbedder, func(c candidate) bool { return imageEncoders.covers(c.config, c.options) }),
	kindOf("detect", OpenDetector, func(c candidate) bool { return detectors.covers(c.config, c.options) }),
	kindOf("transcribe", OpenTranscriber, func(c candidate) bool {
		return speechModels.covers(c.config, c.options) || ctcModels.covers(c.config, c.options)
	}),
	kindOf("codec", OpenCodec, func(c candidate) bool { return audioCodecs.covers(c.config, c.options) }),
}

// A taskKind is a task, by the name that [Tasks] gives it.
type taskKind struct {
	name  string
	open  opener[Task]
	suits func(candidate) bool
}

type opener[T Task] func(ctx context.Context, name string, opts ...Option) (T, error)

func kindOf[T Task](name string, open opener[T], suits func(candidate) bool) taskKind {
	return taskKind{name, func(ctx context.Context, name string, opts ...Option) (Task, error) {
		task, err := open(ctx, name, opts...)
		if err != nil {
			return nil, err // and no nil pointer in the interface
		}
		return task, nil
	}, suits}
}

// A candidate is what a checkpoint's settings say of its tasks.
type candidate struct {
	config  []byte
	options options
	labels  int

	classifies, generates, encodes bool // at most one of them
	tags, answers                  bool // it encodes, and has a head on each token
	isCrossEncoder                 bool // sentence-transformers' modules make a score of its output
}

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
		Labels    map[string]string `json:"id2label"`
		NumLabels int               `json:"num_labels"`
	}
	_ = json.Unmarshal(config, &head) // The model's own parser names whatever is malformed.
	classifies, byToken := hasHead(config, textHead), hasHead(config, tokenHead) || hasHead(config, spanHead)
	if o.architecture != nil {
		classifies, byToken = classifiers.covers(config, o), tokenClassifiers.covers(config, o)
	}

	c := candidate{config: config, options: o, labels: max(len(head.Labels), head.NumLabels), classifies: classifies}
	c.answers = byToken && hasHead(config, spanHead)
	c.tags = byToken && !c.answers
	reads := classifies || encoders.covers(config, o) || languageModels.covers(config, o)
	c.isCrossEncoder = reads && recipe.SavedAs(ctx, checkpoint, recipe.Scoring)
	embeds := encoders.covers(config, o) && recipe.SavedAs(ctx, checkpoint, recipe.Embedding)
	c.generates = !c.classifies && !embeds && languageModels.covers(config, o)
	c.encodes = !c.classifies && !c.generates && encoders.covers(config, o)

	kinds := slices.DeleteFunc(slices.Clone(taskKinds), func(kind taskKind) bool { return !kind.suits(c) })
	switch {
	case len(kinds) > 0:
		return kinds, nil
	case o.architecture != nil:
		return nil, invalid("%v implements none of the interfaces in package models", o.builds)
	default:
		return nil, fmt.Errorf("%s: %w: a model of type %q; choose one of type %s, %s, %s, %s, %s or %s",
			checkpoint.Name(), errors.ErrUnsupported, modelType(config),
			languageModels.types(), encoders.types(), imageEncoders.types(), detectors.types(),
			speechModels.types(), audioCodecs.types())
	}
}

// The ends of the names of transformers' classes that have a head.
const (
	textHead  = "ForSequenceClassification"
	tokenHead = "ForTokenClassification"
	spanHead  = "ForQuestionAnswering"
)

func hasHead(config []byte, head string) bool {
	var fields struct {
		Architectures []string `json:"architectures"`
	}
	_ = json.Unmarshal(config, &fields) // The model's own parser names whatever is malformed.
	return slices.ContainsFunc(fields.Architectures, func(class string) bool { return strings.HasSuffix(class, head) })
}
