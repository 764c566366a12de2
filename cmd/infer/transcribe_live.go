package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
)

func (f *transcribeFlags) transcribeLive(cmd *cobra.Command, paths, outputs []string) error {
	if len(paths) > 1 {
		return errors.New("--live takes one file")
	}
	r := &transcribeRun{transcribeFlags: f, cmd: cmd, bar: newProgress(cmd)}
	defer r.close()
	if f.batch = 1; outputs[0] == "-" {
		return r.listen(paths[0], cmd.OutOrStdout())
	}
	return atomicfile.Write(outputs[0], func(out io.Writer) error { return r.listen(paths[0], out) })
}

// listen has a signal end the sound rather than the work, so that the last words are written.
func (r *transcribeRun) listen(path string, out io.Writer) error {
	cmd := r.cmd
	writer, err := transcript.NewWriter(out, r.format)
	if err != nil {
		return err
	}
	in := readUntilSignal(cmd, path)
	defer in.Close()
	sound, err := audio.NewReader(in)
	if err != nil {
		return cmp.Or(cmd.Context().Err(), fmt.Errorf("live sound: %w", err))
	}
	defer sound.Close()
	if err := r.openModel(); err != nil {
		return err
	}

	write, line := writer.Write, &runningLine{out: out}
	if r.format == "text" && isTerminal(out) {
		write = line.write
	}
	defer line.end()
	var done time.Duration
	opts := append(r.options(), pipeline.TranscribeProgress(func(heard time.Duration) { done = heard }),
		pipeline.TranscribeWarnings(func(warning pipeline.TranscriptWarning) {
			line.end()
			r.tell("warning: " + warning.String())
			writer.Warn(warning)
		}))
	for segment, err := range r.transcriber.Listen(context.WithoutCancel(cmd.Context()), sound, opts...) {
		if err == nil {
			err = write(segment)
		}
		if err != nil {
			return err
		}
	}
	if line.end(); cmd.Context().Err() == nil {
		warnIfTruncated(cmd, &soundFile{Reader: sound})
	}
	return writer.Finish(done)
}

// readUntilSignal returns the bytes of a file, or of standard input for "-". They end with the command's context, even
// within a read.
func readUntilSignal(cmd *cobra.Command, path string) io.ReadCloser {
	in, out := io.Pipe()
	context.AfterFunc(cmd.Context(), func() { _ = out.Close() })
	go func() {
		source := cmd.InOrStdin()
		if path != "-" {
			file, err := os.Open(path) // A named pipe waits here for its writer.
			if err != nil {
				out.CloseWithError(err)
				return
			}
			defer file.Close()
			source = file
		}
		_, err := io.Copy(out, source)
		out.CloseWithError(err)
	}()
	return in
}

// A runningLine shows live text on a terminal, with a line for each sentence.
type runningLine struct {
	out    io.Writer
	isOpen bool
	last   time.Duration // where the text so far ends
}

func (l *runningLine) write(s pipeline.Segment) error {
	if s.Start-l.last >= time.Second {
		l.end()
	}
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) { // It could command the terminal.
			return ' '
		}
		return r
	}, s.Text)
	if !l.isOpen {
		text = strings.TrimLeft(text, " ")
	}
	l.isOpen, l.last = true, s.End
	_, err := io.WriteString(l.out, text)
	if strings.TrimRight(text, ".?!。？！") != text {
		l.end()
	}
	return err
}

func (l *runningLine) end() {
	if l.isOpen {
		fmt.Fprintln(l.out)
	}
	l.isOpen = false
}
