// Command infer runs neural networks from the terminal. Run "infer help" for its subcommands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

var subcommands = []func() *cobra.Command{
	newAnswerCommand,
	newBenchCommand,
	newChatCommand,
	newClassifyCommand,
	newCodecCommand,
	newDetectCommand,
	newEmbedCommand,
	newInspectCommand,
	newListCommand,
	newPerplexityCommand,
	newPullCommand,
	newQuantizeCommand,
	newRemoveCommand,
	newRerankCommand,
	newRunCommand,
	newServeCommand,
	newTagCommand,
	newTokenizeCommand,
	newTranscribeCommand,
}

// version is set by the linker in a release.
var version string

// offlineExample runs the one trained model that comes with Wick.
const offlineExample = `infer run --raw -m weights/opticks "The light"`

func main() {
	root, stopped := newRootCommand(), func() {}
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if _, own := cmd.Annotations[ownSignals]; !own {
			stopped = watchSignals(cmd)
		}
	}
	status := execute(context.Background(), root)
	if stopped(); status == exitInterrupted {
		dieOf(os.Interrupt)
	}
	os.Exit(status)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "infer",
		Short: "Run language, embedding and speech models on your own machine",
		Long: `Run language, embedding and speech models on your own machine.

A model is a name on the Hugging Face hub, a folder or a GGUF file. Results go to
standard output, and everything else to standard error.`,
		Example: `  infer run "Why is the sky blue?"
  infer chat -m HuggingFaceTB/SmolLM2-1.7B-Instruct
  ` + offlineExample + `   # no download, in a clone or the release archive`,
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "print the version") // Cobra's own would take -v too.
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand())
	}
	completeValues(root)
	return root
}

// execute runs the command line, reports any error in one line, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	root.InitDefaultCompletionCmd() // Not sooner: it keeps the writer that root has now.
	explainMistakes(root)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case errors.Is(err, loader.ErrOffline):
		err = fmt.Errorf("%w. Without a network, try this in a clone or the release archive: %s", err, offlineExample)
	case errors.Is(err, pipeline.ErrCacheBudget):
		err = fmt.Errorf("%w; raise --cache-budget", err)
	case errors.Is(err, pipeline.ErrNoChatTemplate):
		err = fmt.Errorf("%w; use an instruct model, give --chat-template, or continue plain text with 'infer run --raw'", err)
	}
	fmt.Fprintln(root.ErrOrStderr(), "infer:", strings.Join(strings.Fields(err.Error()), " "))
	return 1
}

func describeVersion() string {
	name := version
	if build, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = build.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
