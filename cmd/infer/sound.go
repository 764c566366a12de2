package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/audio"
)

// openSound opens a sound file, or standard input for "-".
func openSound(cmd *cobra.Command, path string) (*audio.Reader, error) {
	if path != "-" {
		return audio.Open(path)
	}
	sound, err := audio.NewReader(cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	return sound, nil
}

// warnIfTruncated is for a sound that has been read to its end.
func warnIfTruncated(cmd *cobra.Command, sound *audio.Reader) {
	if sound.Truncated() {
		fmt.Fprintf(cmd.ErrOrStderr(), "infer: warning: the sound ends before the %v that its header states; it may have been cut short\n",
			sound.Duration().Round(time.Millisecond))
	}
}
