package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

// models returns those that -m and --config name.
func (f *serveFlags) models(cmd *cobra.Command) (models []servedModel, err error) {
	flags := cmd.Flags()
	if !flags.Changed("model") && (f.onDemand || f.configFile != "") {
		f.names = nil
		if i := slices.IndexFunc(perModelFlags, flags.Changed); i >= 0 {
			return nil, fmt.Errorf("--%s is for the models of -m; give it to another model in the --config file",
				perModelFlags[i])
		}
	}
	source := server.Source{Quant: f.weights.quant, LoRA: f.weights.lora, Draft: f.draft, Preload: true}
	source.Projector = f.projector
	if f.templateFile != "" {
		if source.ChatTemplate, err = readTemplate(cmd, f.templateFile); err != nil {
			return nil, err
		}
		f.templateFile = "" // It is not among the options of every model.
	}
	for i, name := range f.names {
		if slices.Contains(f.names[:i], name) {
			return nil, fmt.Errorf("%s is given twice; name each model once", name)
		}
		source.Name = name
		models = append(models, servedModel{Source: source})
	}
	if f.configFile == "" {
		return models, nil
	}
	configured, err := readServeConfig(cmd, f.configFile)
	for _, m := range configured {
		m.Preload = m.Preload || !f.onDemand
		models = append(models, m)
	}
	return models, err
}

var perModelFlags = []string{"quant", "lora", "chat-template", "draft", "mmproj"}

// addModels gives the server its models, and opens it for requests.
func (f *serveFlags) addModels(ctx context.Context, cmd *cobra.Command, s *server.Server, models []servedModel,
	opts []pipeline.Option,
) error {
	bar := newProgress(cmd)
	for _, m := range models {
		if m.Options = opts; m.Preload && f.logFormat == "text" {
			m.Options = append(slices.Clip(opts),
				pipeline.Progress(showDownloads(bar)), pipeline.Warnings(showWarnings(f.stderr, bar)))
		}
		err := s.Add(ctx, m.Source)
		if bar.clear(); err == nil {
			continue
		}
		if !m.Preload && errors.Is(err, loader.ErrOffline) {
			err = fmt.Errorf("%s is loaded on demand, which downloads nothing, "+
				"and its files are not all in the cache; get them with 'infer pull', or set preload: true", m.Name)
		}
		if m.place != "" {
			err = fmt.Errorf("%s: %w", m.place, err)
		}
		return err
	}
	if f.onDemand {
		s.AddCache(opts...)
	}
	return s.Ready()
}

// sharedOptions returns the options of every model.
func (f *serveFlags) sharedOptions(dev *device.Device, log *slog.Logger) []pipeline.Option {
	return []pipeline.Option{
		pipeline.Device(dev), pipeline.MaxBatch(int(f.maxBatch)),
		pipeline.Defaults(pipeline.MaxSchemaDepth(int(f.schemaDepth)), pipeline.PromptLookup(f.promptLookup)),
		pipeline.Warnings(func(warning error) { log.Warn(warning.Error()) }),
	}
}
