package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/atomicfile"
)

// ownSignals is the annotation of a subcommand for which Ctrl-C does not simply mean "stop".
const ownSignals = "own signals"

const exitInterrupted = 130 // as a shell reports it

// watchSignals has a signal cancel the command's context, so that it can tidy up. If it is stuck in a long step or a
// read, the process ends anyway, a moment later or at the second signal. Call stopped once the command has returned.
func watchSignals(cmd *cobra.Command) (stopped func()) {
	signals, returned := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(cmd.Context())
	cmd.SetContext(ctx)
	patience := time.Second
	if live := cmd.Flag("live"); live != nil && live.Value.String() == "true" {
		patience = time.Minute // It has still to write what it heard.
	}
	go func() {
		first := <-signals
		cancel()
		select {
		case <-returned:
		case <-signals:
		case <-time.After(patience):
		}
		if output := cmd.Flag("output"); output != nil {
			atomicfile.Discard(output.Value.String())
		}
		dieOf(first)
	}()
	return func() {
		if close(returned); ctx.Err() != nil {
			select {} // The goroutine ends the process.
		}
	}
}

// dieOf ends the process by the signal itself: after a mere exit status, a shell would go on with its loop or script.
func dieOf(cause os.Signal) {
	signal.Reset()
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(cause) == nil { // Windows cannot.
		time.Sleep(time.Second)
	}
	os.Exit(exitInterrupted)
}
