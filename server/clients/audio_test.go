package clients

import (
	"bytes"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wick/wick/audio"
	_ "github.com/wick/wick/audio/aac"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

const chirps, memo = "../../tests/testdata/whisper/chirps.flac", "../../audio/testdata/tracks/memo.m4a"

// serveSpeech returns a client of a server with one speech model, and what that model hears in a file.
func serveSpeech(t *testing.T, model, path string, opts ...pipeline.TranscribeOption) (_ *openai.AudioService, text string) {
	transcriber := must(pipeline.OpenTranscriber(t.Context(), weights+model, pipeline.Threads(1)))
	t.Cleanup(func() { transcriber.Close() })
	sound := must(audio.NewReader(upload(path)))
	var heard strings.Builder
	for segment, err := range transcriber.Transcribe(t.Context(), sound, opts...) {
		heard.WriteString(must(segment, err).Text)
	}
	if text = strings.TrimSpace(heard.String()); text == "" {
		t.Fatal("the model hears nothing")
	}
	s := server.New(server.Config{Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { s.Close() })
	must(0, s.Ready(server.Model{Name: model, Task: transcriber}))
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	client := openai.NewClient(option.WithBaseURL(listening.URL+"/v1"), option.WithAPIKey("key"))
	return &client.Audio, text
}

func upload(path string) *bytes.Reader { return bytes.NewReader(must(os.ReadFile(path))) }

func TestTranscriptionWithWords(t *testing.T) {
	for _, model := range []string{"tiny-whisper", "tiny-wav2vec2"} {
		client, want := serveSpeech(t, model, chirps, pipeline.Language("de"))
		got := must(client.Transcriptions.New(t.Context(), openai.AudioTranscriptionNewParams{
			Model: "whisper-1", File: upload(chirps), Language: openai.String("German"),
			ResponseFormat: "verbose_json", TimestampGranularities: []string{"word", "segment"},
		}))
		var spelt strings.Builder
		for _, word := range got.Words {
			if spelt.WriteString(word.Word); word.End < word.Start || word.End > got.Duration {
				t.Errorf("%s: %s", model, word.RawJSON())
			}
		}
		if got.Text != want || got.Language != "de" || spelt.String() != strings.Join(strings.Fields(want), "") ||
			!got.Segments[0].JSON.Seek.Valid() {
			t.Errorf("%s: got %s, want the text %q", model, got.RawJSON(), want)
		}
	}
}

// The file's index is at its end.
func TestTranscriptionStream(t *testing.T) {
	client, want := serveSpeech(t, "tiny-wav2vec2", memo)
	params := openai.AudioTranscriptionNewParams{Model: "whisper-1", File: upload(memo)}
	stream := client.Transcriptions.NewStreaming(t.Context(), params)
	var deltas strings.Builder
	var last openai.TranscriptionStreamEventUnion
	for stream.Next() {
		if last = stream.Current(); last.Type == "transcript.text.delta" {
			deltas.WriteString(last.AsTranscriptTextDelta().Delta)
		}
	}
	if must(0, stream.Err()); last.Type != "transcript.text.done" || last.Text != want || deltas.String() != want {
		t.Errorf("got %q and then %s, want %q", deltas.String(), last.RawJSON(), want)
	}
}

func TestTranslation(t *testing.T) {
	client, want := serveSpeech(t, "tiny-whisper", chirps, pipeline.Translate())
	for _, format := range []openai.AudioTranslationNewParamsResponseFormat{"json", "verbose_json"} {
		params := openai.AudioTranslationNewParams{Model: "whisper-1", File: upload(chirps), ResponseFormat: format}
		//nolint:staticcheck // OpenAI has deprecated the route, and its users still call it.
		got := must(client.Translations.New(t.Context(), params))
		if got.Text != want || strings.Contains(got.RawJSON(), `"language":"en"`) != (format == "verbose_json") {
			t.Errorf("got %s, want the text %q", got.RawJSON(), want)
		}
	}
}
