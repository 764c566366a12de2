package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

func ExampleTranscriber_Transcribe() {
	ctx := context.Background()
	// These weights are random. For words, open "openai/whisper-base".
	t, err := pipeline.OpenTranscriber(ctx, "../weights/tiny-whisper")
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()
	sound, err := audio.Open("../tests/testdata/whisper/chirps.flac")
	if err != nil {
		log.Fatal(err)
	}
	defer sound.Close()

	for segment, err := range t.Transcribe(ctx, sound, pipeline.Temperatures(0)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(segment.Start, segment.End, segment.Language, segment.Text)
	}
	// Output:
	// 40ms 600ms de <<
	// 3.88s 3.96s de <<<n
}
