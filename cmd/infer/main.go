// Command infer runs neural networks from the terminal. Run "infer help" for its subcommands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

var subcommands = []func() *cobra.Command{
	newBenchCommand,
	newChatCommand,
	newClassifyCommand,
	newCodecCommand,
	newEmbedCommand,
	newInspectCommand,
	newPerplexityCommand,
	newPullCommand,
	newQuantizeCommand,
	newRerankCommand,
	newRunCommand,
	newServeCommand,
	newTokenizeCommand,
	newTranscribeCommand,
}

// version is set by the linker in a release.
var version string

// ownSignals is the annotation of a subcommand for which Ctrl-C does not simply mean "stop".
const ownSignals = "own signals"

const exitInterrupted = 130 // as a shell reports it

func main() {
	root := newRootCommand()
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if _, own := cmd.Annotations[ownSignals]; !own {
			cmd.SetContext(untilInterrupted(cmd.Context()))
		}
	}
	os.Exit(execute(context.Background(), root))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "infer",
		Short: "Run language, embedding and speech models on your own machine",
		Long: `Run language, embedding and speech models on your own machine.

A model is a name on the Hugging Face hub, a folder or a GGUF file. Results go to
standard output, and everything else to standard error.`,
		Example: `  infer run "Why is the sky blue?"
  infer chat -m HuggingFaceTB/SmolLM2-1.7B-Instruct`,
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand())
	}
	return root
}

// execute runs the command line, reports any error in one line, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.Is(err, pipeline.ErrCacheBudget):
		err = fmt.Errorf("%w; raise --cache-budget", err)
	case errors.Is(err, pipeline.ErrNoChatTemplate):
		err = fmt.Errorf("%w; use an instruct model, give --chat-template, or continue plain text with 'infer run --raw'", err)
	}
	fmt.Fprintln(root.ErrOrStderr(), "infer:", strings.Join(strings.Fields(err.Error()), " "))
	return 1
}

// untilInterrupted returns a context that a signal cancels, so that the command can tidy up. If the command is
// stuck in a long step or a read, the process ends a moment later anyway.
func untilInterrupted(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop()
		time.Sleep(time.Second)
		os.Exit(exitInterrupted)
	})
	return ctx
}

func describeVersion() string {
	name := version
	if build, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = build.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// takes checks the number of a subcommand's arguments, and shows its usage if that is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
