package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

const defaultLanguageModel = "HuggingFaceTB/SmolLM2-360M-Instruct"

// generatorFlags are the flags of every subcommand that runs a language model.
type generatorFlags struct {
	*modelFlags
	kvDType      *string
	precision    *string
	cacheBudget  int // MiB
	templateFile string
	projector    string
	draft        string
}

func addGeneratorFlags(cmd *cobra.Command, model *modelFlags) *generatorFlags {
	f := &generatorFlags{modelFlags: model, kvDType: addKVFlag(cmd), precision: addPrecisionFlag(cmd)}
	cmd.Flags().IntVar(&f.cacheBudget, "cache-budget", defaults.CacheBudget>>20, "the most memory for KV caches, in `MiB`")
	return f
}

func addPrecisionFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("precision", "",
		"exact, or fast to allow 16-bit products (default: fast, unless --kv-dtype is f32)")
}

func (f *generatorFlags) addTemplateFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.templateFile, "chat-template", "", "Jinja `FILE` to use instead of the model's chat template")
}

func (f *generatorFlags) generatorOptions(cmd *cobra.Command) ([]pipeline.Option, error) {
	kv, err := kvOption(*f.kvDType)
	if err != nil {
		return nil, err
	}
	if f.cacheBudget < 1 {
		return nil, fmt.Errorf("--cache-budget must be at least 1 MiB, not %d", f.cacheBudget)
	}
	opts := []pipeline.Option{kv}
	if cmd.Flags().Changed("cache-budget") { // Otherwise the models share one.
		opts = append(opts, pipeline.CacheBudget(min(f.cacheBudget, math.MaxInt>>20)<<20))
	}
	switch strings.ToLower(*f.precision) {
	case "":
	case "exact":
		opts = append(opts, pipeline.Precision(tensor.Exact))
	case "fast":
		opts = append(opts, pipeline.Precision(tensor.Fast))
	default:
		return nil, fmt.Errorf("--precision must be exact or fast, not %q", *f.precision)
	}
	if f.templateFile == "" {
		return opts, nil
	}
	source, err := readTemplate(cmd, f.templateFile)
	return append(opts, pipeline.ChatTemplate(source)), err
}

func readTemplate(cmd *cobra.Command, path string) (string, error) {
	source, err := readText(cmd, path)
	if err == nil && strings.TrimSpace(source) == "" {
		err = fmt.Errorf("%s is empty; it must hold a Jinja chat template", path)
	}
	return source, err
}

func (f *generatorFlags) open(cmd *cobra.Command, more ...pipeline.Option) (*pipeline.Generator, error) {
	opts, err := f.generatorOptions(cmd)
	if err != nil {
		return nil, err
	}
	return openModel(cmd, f.modelFlags, func(ctx context.Context, name string, common ...pipeline.Option) (*pipeline.Generator, error) {
		draft, err := f.openDraft(ctx, common)
		if err != nil {
			return nil, err
		}
		own := []pipeline.Option{draft, pipeline.Projector(f.projector)}
		return pipeline.OpenGenerator(ctx, name, slices.Concat(common, opts, more, own)...)
	})
}

// addSamplingFlags adds the flags that shape an answer. The function that it returns gives options only for those
// that were set, because the defaults are the model's.
func addSamplingFlags(cmd *cobra.Command) func() []pipeline.GenerateOption {
	flags := cmd.Flags()
	options := map[string]func() pipeline.GenerateOption{}
	float := func(name, usage string, option func(float64) pipeline.GenerateOption) {
		options[name] = bind(flags.Float64(name, 0, usage), option)
	}
	float("temperature", "randomness; 0 takes the likeliest token (default: the model's, or 0)", pipeline.Temperature)
	float("top-p", "sample among the likeliest tokens that add up to this probability", pipeline.TopP)
	float("min-p", "sample among tokens at least this fraction as likely as the likeliest", pipeline.MinP)
	float("repeat-penalty", "above 1, discourage tokens that have already appeared", pipeline.RepetitionPenalty)
	options["top-k"] = bind(flags.Int("top-k", 0, "sample among this many likeliest tokens"), pipeline.TopK)
	options["seed"] = bind(flags.Uint64("seed", 0, "make sampling repeatable"), pipeline.Seed)
	options["max-tokens"] = bind(flags.IntP("max-tokens", "n", 0, "the most tokens in an answer (default: until the model stops)"), pipeline.MaxTokens)
	options["min-tokens"] = bind(
		flags.Int("min-tokens", 0, "the fewest tokens before the model may stop (default: the model's, or 0)"),
		pipeline.MinTokens)
	options["no-repeat-ngram"] = bind(
		flags.Int("no-repeat-ngram", 0, "never repeat a run of `N` tokens (default: the model's, or 0 for off)"),
		pipeline.NoRepeatNGram)
	options["beams"] = bind(
		flags.Int("beams", 0, "search for the likeliest answer with `N` beams (default: the model's, or 1 for off)"),
		pipeline.Beams)
	float("length-penalty", "with beams, higher favours longer answers (default: the model's, or 1)", pipeline.LengthPenalty)
	options["early-stopping"] = bind(
		flags.Bool("early-stopping", false, "end a search once as many answers as beams have ended (default: the model's)"),
		pipeline.EarlyStopping)
	options["stop"] = bind(flags.StringArray("stop", nil, "end the answer before this `TEXT`; may be repeated"),
		func(texts []string) pipeline.GenerateOption { return pipeline.Stop(texts...) })
	options["prompt-lookup"] = bind(flags.Bool("prompt-lookup", false, promptLookupUsage), pipeline.PromptLookup)

	return func() (opts []pipeline.GenerateOption) {
		for name, option := range options {
			if flags.Changed(name) {
				opts = append(opts, option())
			}
		}
		return opts
	}
}

const promptLookupUsage = "speed up answers that repeat their prompt, without changing them"

func bind[T any](value *T, option func(T) pipeline.GenerateOption) func() pipeline.GenerateOption {
	return func() pipeline.GenerateOption { return option(*value) }
}
