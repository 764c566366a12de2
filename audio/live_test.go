package audio

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

// A source that has more to come is not waited for while what it has delivered can be decoded.
func TestPipedSoundIsNotHeldBack(t *testing.T) {
	errWouldWait := errors.New("nothing more has come")
	for _, name := range []string{"piped.wav", "12000.mp3", "tracks/bare.aac", "tracks/browser.webm"} {
		file := fixture(t, name)
		come := file[:len(file)*9/10]
		_, decodable := decodeAll(t, come)
		r, err := NewReader(io.MultiReader(iotest.OneByteReader(bytes.NewReader(come)), iotest.ErrReader(errWouldWait)))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		resampled, _ := Resample(r, 12345)
		got, err := ReadAll(resampled)
		held := float64(len(decodable))/float64(r.SampleRate()) - float64(len(got))/12345
		if !errors.Is(err, errWouldWait) || len(got) == 0 || held > 0.03 {
			t.Errorf("%s: %.3f s were held back, with the error %v", name, held, err)
		}
	}
}
