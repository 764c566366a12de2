package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// joinLines returns all the lines of r, each with a newline.
func joinLines(r io.Reader, limitMiB int) (string, error) {
	var text strings.Builder
	for lines := NewLines(r, "the text", limitMiB); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		}
		if err != nil {
			return text.String(), err
		}
		text.WriteString(line + "\n")
	}
}

func TestALineMayBeAsLongAsTheLimit(t *testing.T) {
	longest := strings.Repeat("a", 1<<20)
	for end, want := range map[string]string{"": "\n", "\n": "\n", "\r": "\n", "\r\nb": "\nb\n", "\rb": "\nb\n"} {
		got, err := joinLines(strings.NewReader("\uFEFFfirst\n"+longest+end), 1)
		if got != "first\n"+longest+want || err != nil {
			t.Errorf("ending in %q: got %d bytes, %v", end, len(got), err)
		}
		got, err = joinLines(strings.NewReader("first\na"+longest+end), 1)
		if got != "first\n" || err == nil || !strings.Contains(err.Error(), "line 2 of the text is longer than 1 MiB") {
			t.Errorf("a byte more, ending in %q: got %d bytes, %v", end, len(got), err)
		}
	}
}

func TestAFailureToReadGivesNoPartOfALine(t *testing.T) {
	r := io.MultiReader(strings.NewReader("whole\npart"), iotest.ErrReader(io.ErrClosedPipe))
	if got, err := joinLines(r, 1); got != "whole\n" || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %q, %v", got, err)
	}
}

// FuzzLines checks that a text which arrives a byte at a time has the lines that it has when read whole.
func FuzzLines(f *testing.F) {
	for _, seed := range []string{
		"a\r\n\nb\r\rc", "\uFEFFé\r", "\xff\xfea\x00\r\x00\n\x00", "\xfe\xff\x00a", "a\n\xe9", "a\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		want, wantErr := Read(strings.NewReader(data), "the text")
		if want != "" && !strings.HasSuffix(want, "\n") {
			want += "\n"
		}
		got, err := joinLines(iotest.OneByteReader(strings.NewReader(data)), 16)
		if (err != nil) != (wantErr != nil) || err == nil && got != want {
			t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
		}
	})
}
