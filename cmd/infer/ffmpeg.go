package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/wick/wick/audio"
)

// An ffmpeg is the WAV file that a run of that program makes of another file.
type ffmpeg struct {
	io.Reader
	command  *exec.Cmd
	messages bytes.Buffer
}

// convert has ffmpeg decode a file that package audio refused for its format. The context ends the run.
func convert(ctx context.Context, path string, refusal error) (*audio.Reader, error) {
	f := new(ffmpeg)
	// A file may be a playlist, which must not reach the network.
	f.command = exec.CommandContext(ctx, "ffmpeg", "-nostdin", "-v", "error", "-protocol_whitelist", "file",
		"-i", "file:"+path, "-map", "0:a:0", "-c:a", "pcm_f32le", "-f", "wav", "-")
	f.command.Stderr = &f.messages
	var err error
	if f.Reader, err = f.command.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := f.command.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, refusal
	} else if err != nil {
		return nil, err
	}
	return audio.NewReader(f)
}

// Read ends with ffmpeg's last message if it failed.
func (f *ffmpeg) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if errors.Is(err, io.EOF) && f.command.ProcessState == nil {
		if failure := f.command.Wait(); failure != nil {
			messages := strings.TrimSpace(f.messages.String())
			err = fmt.Errorf("ffmpeg cannot read it either (%w): %q", failure, messages[strings.LastIndex(messages, "\n")+1:])
		}
		f.Reader = endedReader{err}
	}
	return n, err
}

type endedReader struct{ err error }

func (r endedReader) Read([]byte) (int, error) { return 0, r.err }
