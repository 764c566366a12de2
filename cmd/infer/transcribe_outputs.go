package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
)

// outputsOf returns where each file's transcript goes: a path, or "-" for standard output.
func (f *transcribeFlags) outputsOf(paths []string) ([]string, error) {
	piped := slices.Index(paths, "-")
	switch several := len(paths) > 1; {
	case piped >= 0 && slices.Contains(paths[piped+1:], "-"):
		return nil, errors.New(`standard input can be read only once; give "-" once`)
	case f.folder != "" && f.output != "-":
		return nil, errors.New("--output-dir cannot go with -o; give one of them")
	case f.folder != "" && piped >= 0:
		return nil, errors.New("standard input has no name to give its transcript in --output-dir; use -o")
	case f.folder != "":
		return f.outputsInFolder(paths)
	case several && f.output != "-":
		return nil, errors.New("-o takes the transcript of one file; name a folder for several with --output-dir")
	case several && f.format != "text" && f.format != "json":
		return nil, errors.New("each file needs subtitles of its own; name a folder for them with --output-dir")
	case f.output != "-":
		return []string{f.output}, checkOutput(paths[0], f.output)
	}
	return slices.Repeat([]string{"-"}, len(paths)), nil
}

// outputsInFolder names each transcript after its sound, and makes the folder.
func (f *transcribeFlags) outputsInFolder(paths []string) (outputs []string, err error) {
	extension, sources := "."+f.format, map[string]string{}
	if f.format == "text" {
		extension = ".txt"
	}
	for _, path := range paths {
		output := filepath.Join(f.folder, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))+extension)
		key := strings.ToLower(output) // as many file systems see it
		if other, taken := sources[key]; taken {
			return nil, fmt.Errorf("%s and %s would both be written to %s; transcribe them apart", other, path, output)
		}
		outputs, sources[key] = append(outputs, output), path
	}
	if err := os.MkdirAll(f.folder, 0o777); err != nil {
		return nil, err
	}
	for i, output := range outputs {
		if err := checkOutput(paths[i], output); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// errInterrupted ends a transcript that is well formed, and holds what was heard before a signal.
var errInterrupted = fmt.Errorf("interrupted: %w", context.Canceled)

// saveTranscript replaces a file with what fill writes. An interrupted transcript goes to a new file beside it, whose
// name is returned.
func saveTranscript(path string, fill func(io.Writer) error) (kept string, err error) {
	var text bytes.Buffer
	err = atomicfile.Write(path, func(out io.Writer) error { return fill(io.MultiWriter(out, &text)) })
	if !errors.Is(err, errInterrupted) {
		return "", err
	}
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension) + ".interrupted"
	kept = stem + extension
	for n := 2; ; n++ {
		if _, err := os.Lstat(kept); err != nil {
			break
		}
		kept = fmt.Sprint(stem, "-", n, extension)
	}
	if err := os.WriteFile(kept, text.Bytes(), 0o666); err != nil {
		return "", err
	}
	return kept, errInterrupted
}

// A heldWriter keeps what is written to it until its turn comes.
type heldWriter struct {
	mu   sync.Mutex
	held bytes.Buffer
	out  io.Writer // or nil until then
}

func (w *heldWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		return w.held.Write(p)
	}
	return w.out.Write(p)
}

func (w *heldWriter) release(out io.Writer) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.held.WriteTo(out)
	w.out, w.held = out, bytes.Buffer{}
	return err
}

// An openTranscript is written by one goroutine, and can be finished by another at any moment.
type openTranscript struct {
	mu      sync.Mutex
	writer  *transcript.Writer
	done    time.Duration
	hasText bool
	closed  bool
}

func (t *openTranscript) write(s pipeline.Segment) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return context.Canceled
	}
	t.done, t.hasText = max(t.done, s.End), true
	return t.writer.Write(s)
}

func (t *openTranscript) warn(warning pipeline.TranscriptWarning) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writer.Warn(warning)
}

func (t *openTranscript) advance(done time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done = done
}

// finish ends the transcript. One that is interrupted before any text is left unwritten.
func (t *openTranscript) finish(interrupted bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed = true; !interrupted {
		return t.writer.Finish(t.done)
	}
	if !t.hasText {
		return context.Canceled
	}
	const reason = "the transcription was interrupted, so the rest is left out"
	t.writer.Warn(pipeline.TranscriptWarning{Start: t.done, End: t.done, Reason: reason})
	if err := t.writer.Finish(t.done); err != nil {
		return err
	}
	return errInterrupted
}
