package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wick/wick/loader"
)

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

// printJSON writes a value on one line of standard output.
func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// isTerminal reports whether one of a command's streams is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress draws one bar at a time on standard error, if that is a terminal.
type progress struct {
	out io.Writer // nil if it is not

	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	label string
}

func newProgress(cmd *cobra.Command) *progress {
	if out := cmd.ErrOrStderr(); isTerminal(out) {
		return &progress{out: out}
	}
	return &progress{}
}

// download shows a download. It is what loader.Progress takes.
func (p *progress) download(d loader.Download) { p.draw(d.File, d.Done, d.Total, true) }

// count shows that done of total things are done. The total is -1 if it is unknown.
func (p *progress) count(label string, done, total int) {
	p.draw(label, int64(done), int64(total), false)
}

func (p *progress) draw(label string, done, total int64, bytes bool) {
	if p.out == nil || total == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil || p.label != label {
		p.erase()
		p.label = label
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(label),
			progressbar.OptionShowBytes(bytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(12),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done) // A bar that cannot be drawn is no reason to stop.
}

// clear removes the bar. Call it before printing anything else.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progress) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

// checkOutput refuses, before any long work, an output file that is sure to fail or would replace the input.
func checkOutput(input, output string) error {
	switch output {
	case "":
		return errors.New("the output is missing; name a file with -o")
	case "-":
		return errors.New("this result cannot go to standard output; name a file with -o")
	}
	if folder, err := os.Stat(filepath.Dir(output)); err != nil || !folder.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", output, filepath.Dir(output))
	}
	existing, err := os.Stat(output)
	if err != nil {
		return nil
	}
	if !existing.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device; name a file", output)
	}
	if source, err := os.Stat(input); err == nil && os.SameFile(source, existing) {
		return fmt.Errorf("%s is the input; name another file with -o", output)
	}
	return nil
}
