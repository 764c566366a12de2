package server

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"slices"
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

// postSound uploads a file with fields such as "stream=true", and returns the status and the body.
func postSound(url string, sound []byte, fields ...string) (status int, body string) {
	var request bytes.Buffer
	form := multipart.NewWriter(&request)
	for _, field := range append(fields, "file="+string(sound)) {
		name, value, _ := strings.Cut(field, "=")
		must(0, form.WriteField(name, value))
	}
	must(0, form.Close())
	response := must(http.Post(url, form.FormDataContentType(), &request))
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestAudioForms(t *testing.T) {
	s := serve(t, nil, "tiny-whisper", "tiny-wav2vec2")
	chirps := must(os.ReadFile("../tests/testdata/whisper/chirps.flac"))
	damaged := slices.Concat(chirps[:len(chirps)-900], make([]byte, 100), chirps[len(chirps)-800:])
	silence := append([]byte("RIFF\xff\xff\xff\xffWAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x80\x3e\x00\x00"+
		"\x00\x7d\x00\x00\x02\x00\x10\x00data\xff\xff\xff\xff"), make([]byte, 32000)...)
	const verbose, words, ctc = "response_format=verbose_json", "timestamp_granularities[]=word", "model=tiny-wav2vec2"
	for _, c := range []struct {
		route  string
		sound  []byte
		fields []string
		status int
		holds  string
	}{
		{"transcriptions", silence, []string{verbose, "language=de-AT"}, 200, `"language":"de"`},
		{"transcriptions", silence, []string{verbose, words}, 200, `"words":[]`},
		{"transcriptions", silence, []string{"stream=True"}, 200, `data: {"text":"","type":"transcript.text.done"}`},
		{"transcriptions", chirps[:len(chirps)/2], []string{ctc}, 200, `"end":4,"reason":"the file ends in the middle`},
		{"transcriptions", damaged, []string{ctc}, 400, "damaged FLAC"},
		{"transcriptions", damaged, []string{ctc, "stream=true"}, 200, `data: {"error":`},
		{"transcriptions", chirps, []string{words}, 400, `"param":"timestamp_granularities"`},
		{"transcriptions", chirps, []string{verbose, words, "timestamp_granularities[]=letter"}, 400, "letter"},
		{"transcriptions", chirps, []string{verbose, "stream=true"}, 400, `"param":"stream"`},
		{"transcriptions", chirps, []string{"stream=perhaps"}, 400, `"param":"stream"`},
		{"transcriptions", chirps, []string{"stream=true", "language=xx"}, 400, "knows no language"},
		{"transcriptions", chirps, []string{ctc, "prompt=Wick"}, 400, "no hint or prompt"},
		{"translations", chirps, []string{ctc}, 400, "cannot translate"},
		{"translations", chirps, []string{"response_format=vtt"}, 200, "WEBVTT"},
	} {
		status, body := postSound(s.url+"/v1/audio/"+c.route, c.sound, c.fields...)
		if status != c.status || !strings.Contains(body, c.holds) {
			t.Errorf("%s %v: got %d %s, want %d and %s", c.route, c.fields, status, body, c.status, c.holds)
		}
	}
}
