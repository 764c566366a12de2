package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/textfile"
)

const (
	maxLine    = 16 << 20 // bytes
	batchTexts = 256      // the most texts that are held at once
)

// A textSource is where embed, rerank and classify get their texts: arguments, or a text a line.
type textSource struct {
	args []string
	in   io.ReadCloser
	name string
}

func openTexts(cmd *cobra.Command, args []string, file string) (s textSource, err error) {
	switch {
	case len(args) == 1 && args[0] == "-" && file == "":
		file = "-"
	case len(args) > 0 && file != "":
		return s, errors.New("give texts as arguments or with --file, not both")
	case len(args) > 0:
		return textSource{args: args, in: io.NopCloser(nil)}, nil
	case file == "" && isTerminal(cmd.InOrStdin()):
		return s, fmt.Errorf("give texts as arguments, with --file or through a pipe; see '%s --help'", cmd.CommandPath())
	case file == "":
		file = "-"
	}
	s.in, s.name, err = openInput(cmd, file)
	return s, err
}

// batches calls handle with each batch of texts. Lines lose their surrounding white space, and blank ones are
// skipped. Every text before a bad line is handled, and so is every whole line when the input stalls.
func (s textSource) batches(handle func(texts []string) error) error {
	if s.args != nil {
		return handle(s.args)
	}
	var texts []string
	flush := func() error {
		batch := texts
		if texts = nil; len(batch) == 0 {
			return nil
		}
		return handle(batch)
	}
	lines := textfile.NewLines(bufio.NewReaderSize(whenStalled(s.in, flush), 1<<16), s.name, maxLine>>20)
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return flush()
		}
		if err != nil {
			return errors.Join(flush(), err)
		}
		// A byte-order mark can start any line of files that were joined.
		if text := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); text != "" {
			texts = append(texts, text)
		}
		if len(texts) == batchTexts {
			if err := flush(); err != nil {
				return err
			}
		}
	}
}

// whenStalled returns a reader that calls flush if in keeps it waiting. A regular file never does, so its batches,
// and with them the last bits of its results, do not depend on timing.
func whenStalled(in io.Reader, flush func() error) io.Reader {
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return in
		}
	}
	return flushingReader{in, flush}
}

type flushingReader struct {
	in    io.Reader
	flush func() error
}

func (r flushingReader) Read(p []byte) (int, error) {
	const patience = 10 * time.Millisecond
	type result struct {
		n   int
		err error
	}
	done, buffer := make(chan result, 1), make([]byte, len(p)) // the read may outlive this call
	go func() {
		n, err := r.in.Read(buffer)
		done <- result{n, err}
	}()
	for stalled := time.After(patience); ; {
		select {
		case read := <-done:
			return copy(p, buffer[:read.n]), read.err
		case <-stalled:
			if err := r.flush(); err != nil {
				return 0, err
			}
		}
	}
}
