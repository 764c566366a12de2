package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/internal/hostmemory"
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

	onDemand     bool
	configFile   string
	memoryBudget uint32 // MiB

	origins, hosts           []string
	logFormat, thoughtFormat string
}

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve models to the clients of OpenAI, Anthropic and Ollama",
		Long: `Serve language, embedding, reranking, classifying and speech models through the
HTTP APIs of OpenAI, Anthropic and Ollama.

Each model is served under the name given to -m or in the --config file. With
--on-demand, so is every model in the cache. Ctrl-C or SIGTERM lets the requests in
progress finish; a second one stops at once.`,
		Example: `  infer serve
  infer serve -m HuggingFaceTB/SmolLM2-135M-Instruct -m sentence-transformers/all-MiniLM-L6-v2
  infer serve --on-demand --addr 127.0.0.1:11434   # in place of Ollama
  curl localhost:8080/v1/chat/completions -d '{"messages": [{"role": "user", "content": "Hello"}]}'`,
		Args:        takes(0, 0),
		Annotations: map[string]string{ownSignals: ""},
	}
	f := &serveFlags{generatorFlags: addGeneratorFlags(cmd, new(modelFlags))}
	f.addSettings(cmd)
	f.addTemplateFlag(cmd)
	f.addProjectorFlag(cmd)
	f.addDraftFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.names, "model", "m", []string{defaultLanguageModel}, "hub `NAME`, folder or file; may be repeated")
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "where to listen")
	flags.StringVar(&f.config.APIKey, "api-key", "", "the key that clients must send (default $"+apiKeyVariable+")")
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
	flags.StringVar(&f.configFile, "config", "", "YAML `FILE` of models, with their aliases and settings")
	flags.BoolVar(&f.onDemand, "on-demand", false, "serve every model in the cache, and load each when it is asked for")
	flags.Uint32Var(&f.memoryBudget, "memory-budget", 0,
		"the most memory for loaded models, in `MiB` (default with --on-demand: 3/4 of what is free)")
	flags.DurationVar(&f.config.KeepAlive, "keep-alive", defaults.KeepAlive,
		"how long an idle model stays loaded with --on-demand; -1s for as long as there is room")
	flags.StringVar(&f.thoughtFormat, "reasoning-format", "auto",
		"auto to send a model's thoughts apart from its answer, or none to leave them in the text")
	flags.StringSliceVar(&f.origins, "cors-origin", nil,
		"let web pages on this `ORIGIN` call the server; may be repeated")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "on loopback, answer under this host `NAME` too; may be repeated")
	flags.StringVar(&f.logFormat, "log-format", "text", "text, or json for an object on each line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) }
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	config, err := f.serverConfig(cmd)
	if err != nil {
		return err
	}
	s := server.New(config)
	defer s.Close()
	if err := cmp.Or(s.AllowOrigins(f.origins...), s.AllowHosts(f.hosts...)); err != nil {
		return err
	}
	models, err := f.models(cmd)
	if err != nil {
		return err
	}
	opts, err := f.generatorOptions(cmd)
	if err != nil {
		return err
	}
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
	if config.APIKey == "" && slices.Contains(f.origins, "*") {
		config.Log.Warn("any web page that you open can use the models: set --api-key, or name the origins")
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx, listener) }()

	if err := f.addModels(ctx, cmd, s, models, append(opts, f.sharedOptions(dev, config.Log)...)); err != nil {
		if listener.Close(); ctx.Err() == nil { // That ends Serve, with nothing to drain.
			<-served
		}
		return err
	}
	return <-served
}

func (f *serveFlags) serverConfig(cmd *cobra.Command) (server.Config, error) {
	config := f.config
	config.MaxBody, config.MaxUpload = int64(f.maxBody)<<20, int64(f.maxUpload)<<20
	config.BodyBudget = int64(f.bodyBudget) << 20
	config.MaxRequests = int(f.maxBatch) + int(f.queue)
	config.KeepThoughts = f.thoughtFormat == "none"
	if !config.KeepThoughts && f.thoughtFormat != "auto" {
		return config, fmt.Errorf("--reasoning-format must be auto or none, not %q", f.thoughtFormat)
	}
	if !cmd.Flags().Changed("api-key") {
		config.APIKey = strings.TrimSpace(os.Getenv(apiKeyVariable)) // A secret made from a file ends in a newline.
	} else if config.APIKey == "" { // Most likely a shell variable that is not set.
		return config, errors.New("--api-key is empty; give a key, or leave the flag out")
	}
	if min(config.MaxBody, config.MaxUpload, config.BodyBudget, int64(f.maxBatch), int64(f.schemaDepth)) < 1 ||
		min(config.Timeout, config.ClientTimeout, config.DrainTimeout) <= 0 {
		return config, errors.New("each --max-... limit, --body-budget and each timeout must be above 0")
	}
	err := f.setBudgets(cmd, &config)
	if err == nil {
		config.Log, err = newLog(cmd.ErrOrStderr(), f.logFormat)
	}
	return config, err
}

func (f *serveFlags) setBudgets(cmd *cobra.Command, config *server.Config) error {
	given := cmd.Flags().Changed
	switch config.MemoryBudget = int64(f.memoryBudget) << 20; {
	case given("memory-budget") && f.memoryBudget == 0:
		return errors.New("--memory-budget must be above 0")
	case given("keep-alive") && !f.onDemand:
		return errors.New("--keep-alive needs --on-demand, without which every model stays loaded")
	case f.onDemand && f.memoryBudget == 0:
		config.MemoryBudget = int64(hostmemory.Measure().Available) / 4 * 3
	}
	if given("cache-budget") {
		config.CacheBudget = int64(min(f.cacheBudget, math.MaxInt>>20)) << 20
	}
	config.KeepAlive = cmp.Or(config.KeepAlive, time.Nanosecond) // To the server, 0 is the default.
	return nil
}

func newLog(out io.Writer, format string) (*slog.Logger, error) {
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(out, nil)), nil
	case "json":
		inSeconds := func(_ []string, a slog.Attr) slog.Attr {
			if a.Value.Kind() == slog.KindDuration {
				return slog.Float64(a.Key, a.Value.Duration().Seconds())
			}
			return a
		}
		return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{ReplaceAttr: inSeconds})), nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, not %q", format)
}
