package audio_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/wick/wick/audio"
)

// From a file of any supported format to the features that Whisper takes.
func Example() {
	file, err := audio.Open("testdata/44100.mp3")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	speech, err := audio.Resample(file, 16000)
	if err != nil {
		log.Fatal(err)
	}
	samples, err := audio.ReadAll(speech)
	if err != nil {
		log.Fatal(err)
	}
	mel, err := audio.NewLogMel(audio.LogMelConfig{SampleRate: 16000, Window: 400, Hop: 160, Bins: 80})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Duration(), len(samples), "samples,", len(mel.Compute(samples))/80, "frames")
	// Output: 400ms 6400 samples, 40 frames
}

func ExampleWAVWriter() {
	var file bytes.Buffer
	w, err := audio.NewWAVWriter(&file, 24000, audio.WAVOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Write([]float32{0, 0.5, -0.25}); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := audio.NewReader(&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(audio.ReadAll(r))
	// Output: [0 0.5 -0.25] <nil>
}

func ExampleFormatError() {
	_, err := audio.Open("testdata/x.ogg")
	fmt.Println(err)
	// Output: testdata/x.ogg: Ogg Vorbis is not supported, only WAV, FLAC, MP3, AAC-LC and Opus; convert it with: ffmpeg -i testdata/x.ogg testdata/x.wav
}
