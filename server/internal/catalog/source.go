package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

// A Source is the server's, which says what the fields mean.
type Source struct {
	Name    string
	Aliases []string
	Model   string

	Quant, LoRA, ChatTemplate, Draft string
	Projector                        string

	Preload bool
	Options []pipeline.Option
}

// newEntry takes what is known of a model without opening it.
func (c *Catalog) newEntry(source Source, known description) *entry {
	e := &entry{Source: source}
	e.describe = sync.OnceValues(func() (description, error) {
		c.describing.Lock()
		defer c.describing.Unlock()
		// A model that is loaded first tells its task itself, and a tokenizer takes long to read twice.
		d, err := source.describe(context.Background(), known, !source.Preload || c.MemoryBudget > 0)
		e.lacksFiles.Store(errors.Is(err, loader.ErrOffline))
		return d, err
	})
	return e
}

// checkpoint opens the model's files, or its draft's. Only a model that is preloaded may be downloaded.
func (s *Source) checkpoint(ctx context.Context, name string, opts ...loader.Option) (*loader.Checkpoint, error) {
	if !s.Preload {
		opts = append(opts, loader.Offline())
	}
	return loader.Open(ctx, name, opts...)
}

// open returns the task, and the function that closes it and its draft. caches is their budget, or 0 for the default.
func (s *Source) open(ctx context.Context, caches int64) (_ pipeline.Task, closeTask func() error, _ error) {
	shared := slices.Clone(s.Options)
	if !s.Preload {
		shared = append(shared, pipeline.Offline())
	}
	own := []pipeline.Option{pipeline.Quantize(s.Quant), pipeline.LoRA(s.LoRA), pipeline.ChatTemplate(s.ChatTemplate)}
	own = append(own, pipeline.Projector(s.Projector))
	if caches > 0 {
		own = append(own, pipeline.CacheBudget(int(caches)))
	}
	closeDraft := func() error { return nil }
	if s.Draft != "" {
		draft, err := s.openDraft(ctx, shared)
		if err != nil {
			return nil, nil, fmt.Errorf("its draft: %w", err)
		}
		own, closeDraft = append(own, pipeline.Draft(draft)), draft.Close
	}
	task, err := pipeline.Open(ctx, s.Model, slices.Concat(shared, own)...)
	if classifier, ok := task.(*pipeline.ImageClassifier); ok {
		_ = classifier.Close() // It has done nothing.
		task, err = pipeline.OpenEmbedder(ctx, s.Model, slices.Concat(shared, own)...)
	}
	if err != nil {
		return nil, nil, errors.Join(err, closeDraft())
	}
	closeTask = func() error { return errors.Join(task.Close(), closeDraft()) }
	if kindOf(task) == "" {
		return nil, nil, errors.Join(errUnserved(s.Name), closeTask())
	}
	return task, closeTask, nil
}

func (s *Source) openDraft(ctx context.Context, opts []pipeline.Option) (*pipeline.Generator, error) {
	mix, err := s.draftMix(ctx)
	if err != nil {
		return nil, err
	}
	return pipeline.OpenGenerator(ctx, s.Draft, append(slices.Clip(opts), pipeline.Quantize(mix))...)
}

// draftMix quantises a draft that is not yet, as infer run does.
func (s *Source) draftMix(ctx context.Context) (string, error) {
	files, err := s.checkpoint(ctx, s.Draft)
	if err != nil {
		return "", err
	}
	defer files.Close()
	tensors, err := files.Describe(ctx)
	if slices.ContainsFunc(tensors, isQuantized) {
		return "", err
	}
	return "q8_0", err
}

func isQuantized(t loader.TensorInfo) bool { return t.DType.IsQuantized() }
