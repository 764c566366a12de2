package server

import (
	"bytes"
	"cmp"
	"io"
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
)

// transcriptFormats maps OpenAI's formats to those of package transcript, with their media types.
var transcriptFormats = map[string]struct{ name, mediaType string }{
	"json":         {"text", ""},
	"verbose_json": {"json", "application/json"},
	"text":         {"text", "text/plain; charset=utf-8"},
	"srt":          {"srt", "text/plain; charset=utf-8"},
	"vtt":          {"vtt", "text/vtt; charset=utf-8"},
}

func (s *Server) transcriptions(out *response, r *http.Request) error {
	form, err := s.readForm(out, r)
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
		return badParam("response_format", "must be json, verbose_json, text, srt or vtt, not %.40q", formatName)
	}
	if form["file"] == "" {
		return badParam("file", "is missing or empty; upload a WAV, FLAC or MP3 file")
	}
	sound, err := audio.NewReader(strings.NewReader(form["file"]))
	if err != nil {
		return badParam("file", "cannot be read: %v", err)
	}
	m, transcriber, err := enter[*pipeline.Transcriber](s, form["model"])
	if err != nil {
		return err
	}
	defer m.leave()

	var body bytes.Buffer
	writer, err := transcript.NewWriter(&body, format.name)
	if err != nil {
		return err
	}
	var text strings.Builder
	var length time.Duration
	opts = append(opts,
		pipeline.TranscribeProgress(func(done time.Duration) { length = done }), pipeline.TranscribeWarnings(writer.Warn))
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
		out.writer.Header().Set("X-Transcript-Warnings", strconv.Itoa(len(warnings))) // text and subtitles have no room
	}
	if formatName == "json" {
		return out.json(answer)
	}
	if err := writer.Finish(length); err != nil {
		return err
	}
	return out.send(http.StatusOK, format.mediaType, body.Bytes())
}

// readForm returns the contents of a form's parts by name. Nothing goes to disk, and file names are ignored.
func (s *Server) readForm(out *response, r *http.Request) (map[string]string, error) {
	const maxParts = 32
	body, err := s.readBody(out, r, s.config.MaxUpload, func(body []byte) int { return len(body) })
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	defer func() { r.Body = http.NoBody }() // Only the form stays in memory.
	malformed := failure(http.StatusBadRequest, "invalid_body", "the body must be multipart/form-data, with the sound as its part 'file'")
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, malformed
	}
	form := map[string]string{}
	for range maxParts {
		part, err := parts.NextPart()
		if err == io.EOF { // A wrapped EOF is a form that was cut off.
			return form, nil
		}
		if err != nil {
			break
		}
		var content strings.Builder
		if _, err := io.Copy(&content, part); err != nil {
			break
		}
		name := strings.TrimSuffix(part.FormName(), "[]")
		if earlier, repeated := form[name]; repeated && earlier != content.String() {
			return nil, unsupported(name, "give it one value")
		}
		form[name] = content.String()
	}
	return nil, malformed
}

func transcribeOptions(form map[string]string) ([]pipeline.TranscribeOption, error) {
	opts := []pipeline.TranscribeOption{pipeline.Language(form["language"]), pipeline.Hint(form["prompt"])}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		switch value := form[name]; name {
		case "file", "model", "response_format", "language", "prompt":
		case "temperature":
			temperature, err := strconv.ParseFloat(value, 64)
			if err != nil {
				return nil, badParam(name, "must be a number, not %.40q", value)
			}
			if temperature != 0 { // As with OpenAI, 0 rises as far as a window needs.
				opts = append(opts, pipeline.Temperatures(temperature))
			}
		case "timestamp_granularities":
			if value != "segment" {
				return nil, unsupported(name, "timestamps are by segment")
			}
		default:
			if !slices.Contains(harmless, name) && (name != "stream" || !strings.EqualFold(value, "false")) {
				return nil, unsupported(name, "leave it out")
			}
		}
	}
	return opts, nil
}
