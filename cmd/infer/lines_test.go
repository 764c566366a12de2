package main

import (
	"io"
	"strings"
	"testing"

	"golang.org/x/term"
)

func TestCtrlCErasesTheWholeLine(t *testing.T) {
	const left, ctrlC = "\x1b[D", "\x03"
	keys := keyboard{strings.NewReader("old words" + left + left + ctrlC + "new\r"), io.Discard}
	if line, err := term.NewTerminal(keys, "").ReadLine(); line != "new" || err != nil {
		t.Errorf("got %q, %v", line, err)
	}
}
