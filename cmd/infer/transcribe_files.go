package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
)

// A transcribeRun is the work on the files of one command, which share a model and its steps.
type transcribeRun struct {
	*transcribeFlags
	cmd         *cobra.Command
	several     bool
	transcriber *pipeline.Transcriber // once it is open
	bar         *progress
	stderr      sync.Mutex
	listeners   sync.WaitGroup // which a signal may leave in a read or a pass of the model
}

func (f *transcribeFlags) transcribe(cmd *cobra.Command, paths, outputs []string) error {
	const maxBatch = 64
	if f.batch < 1 || f.batch > maxBatch {
		return fmt.Errorf("--batch must be from 1 to %d, not %d", maxBatch, f.batch)
	}
	r := &transcribeRun{transcribeFlags: f, cmd: cmd, several: len(paths) > 1, bar: newProgress(cmd)}
	defer r.close()
	if !r.several {
		return r.transcribeFile(paths[0], outputs[0], cmd.OutOrStdout())
	}
	if err := r.openModel(); err != nil {
		return err
	}
	return r.transcribeFiles(paths, outputs)
}

// openModel also tries the options, so that a mistake in them is reported once and not for each file.
func (r *transcribeRun) openModel() error {
	kv, err := kvOption(*r.kvDType)
	if err != nil {
		return err
	}
	r.transcriber, err = openModel(r.cmd, r.model, pipeline.OpenTranscriber, kv, pipeline.MaxBatch(r.batch))
	if err != nil {
		return err
	}
	for _, err := range r.transcriber.Transcribe(r.cmd.Context(), audio.FromSamples(nil, 16000), r.options()...) {
		return err
	}
	return nil
}

func (r *transcribeRun) close() {
	r.bar.clear()
	r.listeners.Wait()
	if r.bar.clear(); r.transcriber != nil {
		r.transcriber.Close()
	}
}

// transcribeFiles works on a batch of files at once, and prints their transcripts and errors in order.
func (r *transcribeRun) transcribeFiles(paths, outputs []string) error {
	printed, results := make([]heldWriter, len(paths)), make([]chan error, len(paths))
	for i := range results {
		results[i] = make(chan error, 1)
	}
	var workers errgroup.Group
	workers.SetLimit(r.batch)
	go func() {
		for i, path := range paths {
			workers.Go(func() error { results[i] <- r.transcribeFile(path, outputs[i], &printed[i]); return nil })
		}
	}()

	failures := 0
	for i, path := range paths {
		r.bar.clear()
		err := printed[i].release(r.cmd.OutOrStdout())
		r.bar.count("files", i, len(paths))
		if err = cmp.Or(err, <-results[i]); err == nil || errors.Is(err, context.Canceled) {
			continue
		}
		if failures++; !strings.Contains(err.Error(), path) {
			err = fmt.Errorf("%s: %w", path, err)
		}
		r.tell(strings.Join(strings.Fields(err.Error()), " "))
	}
	if err := r.cmd.Context().Err(); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%d of %d files could not be transcribed", failures, len(paths))
}

// tell writes a line to standard error.
func (r *transcribeRun) tell(line string) {
	r.stderr.Lock()
	defer r.stderr.Unlock()
	r.bar.clear()
	fmt.Fprintln(r.cmd.ErrOrStderr(), "infer:", line)
}

func (r *transcribeRun) transcribeFile(path, output string, stdout io.Writer) error {
	if err := r.cmd.Context().Err(); err != nil {
		return err
	}
	if output == "-" {
		return r.write(path, stdout)
	}
	kept, err := saveTranscript(output, func(out io.Writer) error { return r.write(path, out) })
	if kept != "" {
		r.tell("interrupted; what was heard is in " + kept)
	}
	return err
}

// write returns at once after a signal, since the process has only a second left.
func (r *transcribeRun) write(path string, out io.Writer) error {
	writer, err := transcript.NewWriter(out, r.format)
	if err != nil {
		return err
	}
	if r.several && r.folder == "" {
		writer.SetFile(path)
	}
	ctx, text, ended := r.cmd.Context(), &openTranscript{writer: writer}, make(chan error, 1)
	r.listeners.Go(func() { ended <- r.hear(path, text) })
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	r.bar.clear()
	return text.finish(err != nil)
}

func (r *transcribeRun) hear(path string, text *openTranscript) error {
	sound, err := openSound(r.cmd, path) // before the model, which may have to download
	if err != nil {
		return err
	}
	defer sound.Close()
	label := "warning: "
	if r.several {
		label += path + ": "
	} else if err := r.openModel(); err != nil {
		return err
	}

	advance := func(done time.Duration) {
		if text.advance(done); !r.several {
			r.showSeconds(done, sound.Duration())
		}
	}
	warn := func(warning pipeline.TranscriptWarning) {
		r.tell(label + warning.String())
		text.warn(warning)
	}
	opts := append(r.options(), pipeline.BatchWindows(r.batchOf(path)),
		pipeline.TranscribeProgress(advance), pipeline.TranscribeWarnings(warn))
	advance(0)
	for segment, err := range r.transcriber.Transcribe(r.cmd.Context(), sound, opts...) {
		if err != nil {
			return err
		}
		if r.output == "-" && r.folder == "" && isTerminal(r.cmd.OutOrStdout()) {
			r.bar.clear()
		}
		if err := text.write(segment); err != nil {
			return err
		}
	}
	if warning := sound.truncation(); warning != "" {
		r.tell(label + warning)
	}
	return nil
}

// batchOf is 1 for a pipe, whose sound may come no faster than it is spoken.
func (r *transcribeRun) batchOf(path string) int {
	file, err := os.Stat(path)
	if r.cmd.Flags().Changed("batch") || path != "-" && err == nil && file.Mode().IsRegular() {
		return r.batch
	}
	return 1
}

func (r *transcribeRun) showSeconds(done, length time.Duration) {
	total := int(length.Seconds())
	if length == 0 || int(done.Seconds()) > total {
		total = -1
	}
	r.bar.count("seconds", int(done.Seconds()), total)
}
