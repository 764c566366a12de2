package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

const apiKeyVariable = "WICK_API_KEY"

type serveFlags struct {
	*generatorFlags
	names              []string
	addr               string
	config             server.Config
	maxBody, maxUpload uint32 // MiB
	bodyBudget         uint32 // MiB
	maxBatch, queue    uint16
	schemaDepth        uint16
	promptLookup       bool
}

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve models through OpenAI's HTTP API",
		Long: `Serve language, embedding, reranking and speech models through OpenAI's HTTP API.

Each model is served under the name given to -m. Ctrl-C or SIGTERM lets the
requests in progress finish; a second one stops at once.`,
		Example: `  infer serve
  infer serve -m HuggingFaceTB/SmolLM2-135M-Instruct -m sentence-transformers/all-MiniLM-L6-v2
  curl localhost:8080/v1/chat/completions -d '{"messages": [{"role": "user", "content": "Hello"}]}'`,
		Args:        takes(0, 0),
		Annotations: map[string]string{ownSignals: ""},
	}
	f := &serveFlags{generatorFlags: addGeneratorFlags(cmd, new(modelFlags))}
	f.addSettings(cmd)
	f.addTemplateFlag(cmd)
	f.addDraftFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.names, "model", "m", []string{defaultLanguageModel}, "hub `NAME`, folder or file; may be repeated")
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "where to listen")
	flags.StringVar(&f.config.APIKey, "api-key", "", "the bearer token that clients must send (default $"+apiKeyVariable+")")
	flags.Uint16Var(&f.maxBatch, "max-batch", defaults.MaxBatch, "a model computes `N` answers at once")
	flags.Uint16Var(&f.queue, "queue-limit", defaults.ServerQueue,
		"`N` further requests may wait for a model; the next gets a 429")
	flags.Uint32Var(&f.maxBody, "max-body", defaults.MaxBody>>20, "the largest JSON request, in `MiB`")
	flags.Uint32Var(&f.maxUpload, "max-upload", defaults.MaxUpload>>20,
		"the largest request with a sound file, in `MiB`")
	flags.Uint32Var(&f.bodyBudget, "body-budget", defaults.BodyBudget>>20,
		"the most memory in the bodies of all requests, in `MiB`; further ones wait")
	flags.Uint16Var(&f.schemaDepth, "max-schema-depth", defaults.MaxSchemaDepth, "a JSON schema may nest `N` deep")
	flags.DurationVar(&f.config.Timeout, "timeout", defaults.Timeout, "the longest that a request may take")
	flags.DurationVar(&f.config.ClientTimeout, "client-timeout", defaults.ClientTimeout,
		"the longest that a client may take to send a request, or stall a response")
	flags.DurationVar(&f.config.DrainDelay, "drain-delay", 0, "how long to go on taking requests after SIGTERM, while /readyz fails")
	flags.DurationVar(&f.config.DrainTimeout, "drain-timeout", defaults.DrainTimeout,
		"how long to wait for requests to finish after that")
	flags.BoolVar(&f.promptLookup, "prompt-lookup", false, promptLookupUsage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) }
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	config, err := f.serverConfig(cmd)
	if err != nil {
		return err
	}
	opts, err := f.generatorOptions(cmd)
	if err != nil {
		return err
	}
	opts = append(opts, pipeline.MaxBatch(int(f.maxBatch)),
		pipeline.Defaults(pipeline.MaxSchemaDepth(int(f.schemaDepth)), pipeline.PromptLookup(f.promptLookup)))
	dev, err := f.openDevice(cmd)
	if err != nil {
		return err
	}

	// Listening comes first, so that a taken port shows at once, and probes are answered during a download.
	listener, err := net.Listen("tcp", f.addr)
	if err != nil {
		return fmt.Errorf("%w; choose another --addr, such as 127.0.0.1:8081", err)
	}
	config.Log.Info("listening", "url", "http://"+listener.Addr().String(), "device", describeDevice(dev))
	if config.APIKey == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		config.Log.Warn("anyone who can reach this address can use the models: set --api-key or " + apiKeyVariable)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	s := server.New(config)
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx, listener) }()

	var models []server.Model
	bar := newProgress(cmd)
	draft, err := f.openDraft(ctx, f.options(dev, bar))
	if bar.clear(); err != nil {
		return err
	}
	for _, name := range f.names {
		task, err := pipeline.Open(ctx, name, slices.Concat(f.options(dev, bar), opts, []pipeline.Option{draft})...)
		if bar.clear(); err != nil {
			return err
		}
		defer task.Close()
		models = append(models, server.Model{Name: name, Task: task})
	}
	if err := s.Ready(models...); err != nil {
		return err
	}
	return <-served
}

func (f *serveFlags) serverConfig(cmd *cobra.Command) (server.Config, error) {
	config := f.config
	config.MaxBody, config.MaxUpload = int64(f.maxBody)<<20, int64(f.maxUpload)<<20
	config.BodyBudget = int64(f.bodyBudget) << 20
	config.MaxRequests = int(f.maxBatch) + int(f.queue)
	config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if !cmd.Flags().Changed("api-key") {
		config.APIKey = strings.TrimSpace(os.Getenv(apiKeyVariable)) // A secret made from a file ends in a newline.
	} else if config.APIKey == "" { // Most likely a shell variable that is not set.
		return config, errors.New("--api-key is empty; give a key, or leave the flag out")
	}
	if min(config.MaxBody, config.MaxUpload, config.BodyBudget, int64(f.maxBatch), int64(f.schemaDepth)) < 1 ||
		min(config.Timeout, config.ClientTimeout, config.DrainTimeout) <= 0 {
		return config, errors.New("each --max-... limit, --body-budget and each timeout must be above 0")
	}
	for i, name := range f.names {
		if slices.Contains(f.names[:i], name) {
			return config, fmt.Errorf("%s is given twice; name each model once", name)
		}
	}
	return config, nil
}
