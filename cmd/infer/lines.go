package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wick/wick/internal/textfile"
)

// A lineReader returns the next line that the user enters after a prompt, and whether it was pasted.
type lineReader func(prompt string) (line string, pasted bool, err error)

// newLineReader returns a reader with editing and history on a terminal, and a silent one elsewhere.
func newLineReader(cmd *cobra.Command) (read lineReader, interactive bool) {
	if in, out := cmd.InOrStdin(), cmd.ErrOrStderr(); isTerminal(in) && isTerminal(out) {
		return terminalReader(in.(*os.File), out.(*os.File)), true
	}
	lines := textfile.NewLines(cmd.InOrStdin(), "standard input", textfile.MaxSize>>20)
	return func(string) (string, bool, error) {
		line, err := lines.Next()
		return line, false, err
	}, false
}

func terminalReader(in, out *os.File) lineReader {
	terminal := term.NewTerminal(keyboard{in, out}, "")
	return func(prompt string) (string, bool, error) {
		cooked, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return "", false, err
		}
		defer func() { _ = term.Restore(int(in.Fd()), cooked) }() // It fails only if the terminal has gone.
		terminal.SetBracketedPasteMode(true)
		defer terminal.SetBracketedPasteMode(false)
		if width, height, err := term.GetSize(int(out.Fd())); err == nil && width > 0 {
			_ = terminal.SetSize(width, height) // ReadLine will meet any failure to write.
		}
		terminal.SetPrompt(prompt)
		line, err := terminal.ReadLine()
		if errors.Is(err, term.ErrPasteIndicator) {
			return line, true, nil
		}
		if err != nil {
			_, _ = io.WriteString(out, "\r\n")
		}
		return line, false, err
	}
}

// keyboard makes Ctrl-C erase the line. It would otherwise quit, and one press too many would lose the conversation.
type keyboard struct {
	in io.Reader
	io.Writer
}

func (k keyboard) Read(keys []byte) (int, error) {
	const ctrlC, endAndErase = "\x03", "\x05\x15" // Ctrl-E and Ctrl-U
	n, err := k.in.Read(keys[:len(keys)/2])
	return copy(keys, strings.ReplaceAll(string(keys[:n]), ctrlC, endAndErase)), err
}

// readTurn reads lines up to one that was typed, not pasted, and does not end in a backslash.
func readTurn(read lineReader) (string, error) {
	var turn strings.Builder
	for prompt := "> "; ; prompt = ". " {
		line, pasted, err := read(prompt)
		if err != nil && (turn.Len() == 0 || !errors.Is(err, io.EOF)) {
			return "", err
		}
		goesOn := pasted
		if !pasted {
			line, goesOn = strings.CutSuffix(line, `\`)
		}
		if turn.Len()+len(line) > textfile.MaxSize {
			return "", fmt.Errorf("a turn is longer than %d MiB; give a part of it", textfile.MaxSize>>20)
		}
		turn.WriteString(line + "\n")
		if !goesOn {
			return strings.TrimRight(turn.String(), "\n"), nil
		}
	}
}
