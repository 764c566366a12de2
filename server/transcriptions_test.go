package server

import (
	"bytes"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wick/wick/pipeline"
)

// No text reaches a mean log-probability of 0, so every window is given up.
func TestTranscriptionsReportWindowsThatAreGivenUp(t *testing.T) {
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS(weights+"tiny-whisper")))
	must(0, os.WriteFile(folder+"/generation_config.json", []byte(`{"logprob_threshold": 0}`), 0o600))
	transcriber := must(pipeline.OpenTranscriber(t.Context(), folder, pipeline.Threads(1)))
	t.Cleanup(func() { transcriber.Close() })
	s := listen(t, nil)
	must(0, s.Ready(Model{"strict", transcriber}))

	sound := must(os.ReadFile("../tests/testdata/whisper/chirps.flac"))
	for _, format := range []openai.AudioResponseFormat{"json", "verbose_json", "srt"} {
		var body []byte
		var response *http.Response
		params := openai.AudioTranscriptionNewParams{Model: "strict", File: bytes.NewReader(sound), ResponseFormat: format}
		into := []option.RequestOption{option.WithResponseBodyInto(&body), option.WithResponseInto(&response)}
		must(s.client.Audio.Transcriptions.New(t.Context(), params, into...))
		listed := strings.Contains(string(body), `"warnings":[{"start":0,"end":`)
		if response.Header.Get("X-Transcript-Warnings") == "" || listed != (format != "srt") {
			t.Errorf("as %s: got %v and %s", format, response.Header, body)
		}
	}
}
