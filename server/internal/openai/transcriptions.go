package openai

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// transcriptFormats maps OpenAI's formats to those of package transcript, with their media types.
var transcriptFormats = map[string]struct{ name, mediaType string }{
	"json":         {"text", ""},
	"verbose_json": {"json", "application/json"},
	"text":         {"text", "text/plain; charset=utf-8"},
	"srt":          {"srt", "text/plain; charset=utf-8"},
	"vtt":          {"vtt", "text/vtt; charset=utf-8"},
}

func (s service) transcriptions(out *api.Response, r *http.Request) error {
	form, err := s.Bodies.ReadForm(out, r)
	if err != nil {
		return err
	}
	opts, err := transcribeOptions(form)
	if err != nil {
		return err
	}
	formatName := cmp.Or(form["response_format"], "json")
	format, known := transcriptFormats[formatName]
	if !known {
		return api.BadParam("response_format", "must be json, verbose_json, text, srt or vtt, not %.40q", formatName)
	}
	if form["file"] == "" {
		return api.BadParam("file", "is missing or empty; upload a sound file")
	}
	sound, err := audio.NewReader(strings.NewReader(form["file"]))
	if err != nil {
		return api.BadParam("file", "cannot be read: %v", err)
	}
	name := form["model"]
	if name == "whisper-1" && !s.Models.Has(name) { // OpenAI's name stands for whichever model transcribes.
		name = ""
	}
	m, transcriber, err := catalog.Enter[*pipeline.Transcriber](r.Context(), s.Models, name)
	if err != nil {
		return err
	}
	defer m.Leave()

	var body bytes.Buffer
	writer, err := transcript.NewWriter(&body, format.name)
	if err != nil {
		return err
	}
	var text strings.Builder
	var length time.Duration
	opts = append(opts,
		pipeline.TranscribeProgress(func(done time.Duration) { length = done }),
		pipeline.TranscribeWarnings(writer.Warn))
	for segment, err := range transcriber.Transcribe(r.Context(), sound, opts...) {
		if err != nil {
			return err
		}
		text.WriteString(segment.Text)
		if err := writer.Write(segment); err != nil {
			return err
		}
	}
	used := object{"type": "duration", "seconds": math.Ceil(length.Seconds())}
	answer := object{"text": strings.TrimSpace(text.String()), "usage": used}
	if warnings := writer.Warnings(); len(warnings) > 0 {
		answer["warnings"] = warnings
		out.Header().Set("X-Transcript-Warnings", strconv.Itoa(len(warnings))) // text and subtitles have no room
	}
	if formatName == "json" {
		return out.JSON(answer)
	}
	if err := writer.Finish(length); err != nil {
		return err
	}
	return out.Send(http.StatusOK, format.mediaType, body.Bytes())
}

func transcribeOptions(form map[string]string) ([]pipeline.TranscribeOption, error) {
	opts := []pipeline.TranscribeOption{pipeline.Language(form["language"]), pipeline.Hint(form["prompt"])}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		switch value := form[name]; name {
		case "file", "model", "response_format", "language", "prompt":
		case "temperature":
			temperature, err := strconv.ParseFloat(value, 64)
			if err != nil {
				return nil, api.BadParam(name, "must be a number, not %.40q", value)
			}
			if temperature != 0 { // As with OpenAI, 0 rises as far as a window needs.
				opts = append(opts, pipeline.Temperatures(temperature))
			}
		case "timestamp_granularities":
			if value != "segment" {
				return nil, api.Unsupported(name, "timestamps are by segment")
			}
		default:
			if !slices.Contains(dialect.Harmless, name) && (name != "stream" || !strings.EqualFold(value, "false")) {
				return nil, api.Unsupported(name, "leave it out")
			}
		}
	}
	return opts, nil
}
