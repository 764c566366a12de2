package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

func (f *generatorFlags) addDraftFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.draft, "draft", "", "speed up answers, without changing them, with a smaller `MODEL` of the same family")
}

// openDraft returns the option for --draft, whose model then lasts as long as the process. opts are those of the model.
func (f *generatorFlags) openDraft(ctx context.Context, opts []pipeline.Option) (pipeline.Option, error) {
	if f.draft == "" {
		return pipeline.Draft(nil), nil
	}
	mix, err := draftMix(ctx, f.draft)
	if err != nil {
		return nil, fmt.Errorf("--draft: %w", err)
	}
	draft, err := pipeline.OpenGenerator(ctx, f.draft, slices.Concat(opts, []pipeline.Option{pipeline.Quantize(mix), pipeline.LoRA("")})...)
	if err != nil {
		return nil, fmt.Errorf("--draft: %w", err)
	}
	return pipeline.Draft(draft), nil
}

// draftMix chooses how to quantise a draft. Eight bits halve the time of a guess, and hardly change it.
func draftMix(ctx context.Context, name string) (string, error) {
	checkpoint, err := loader.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer checkpoint.Close()
	tensors, err := checkpoint.Describe(ctx)
	if slices.ContainsFunc(tensors, func(t loader.TensorInfo) bool { return t.DType.IsQuantized() }) {
		return "", err
	}
	return "q8_0", err
}
