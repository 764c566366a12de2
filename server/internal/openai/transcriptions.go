package openai

import (
	"bytes"
	"context"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

func (s service) transcriptions(out *api.Response, r *http.Request) error {
	return s.transcribe(out, r, false)
}
func (s service) translations(out *api.Response, r *http.Request) error {
	return s.transcribe(out, r, true)
}

func (s service) transcribe(out *api.Response, r *http.Request, translate bool) error {
	form, err := s.Bodies.ReadForm(out, r, granularities)
	if err != nil {
		return err
	}
	request, err := parseAudioRequest(form, translate)
	if err != nil {
		return err
	}
	if form["file"] == "" {
		return api.BadParam("file", "is missing or empty; upload a sound file")
	}
	sound, err := audio.NewReader(strings.NewReader(form["file"]))
	if err != nil {
		return api.BadParam("file", "cannot be read: %v", err)
	}
	defer sound.Close()
	name := form["model"]
	if name == "whisper-1" && !s.Models.Has(name) { // OpenAI's name stands for whichever model transcribes.
		name = ""
	}
	m, transcriber, err := catalog.Enter[*pipeline.Transcriber](r.Context(), s.Models, name)
	if err != nil {
		return err
	}
	defer m.Leave()

	t := &transcription{audioRequest: request, out: out}
	if t.writer, err = transcript.NewWriter(&t.body, transcriptFormats[t.format].name); err != nil {
		return err
	}
	if t.writer.SetLanguage(t.language); t.words {
		t.writer.ListWords()
	}
	if err := t.run(r.Context(), transcriber, sound); err != nil {
		return err
	}
	return t.finish()
}

// A transcription is the answer to an audioRequest, as it is being made.
type transcription struct {
	*audioRequest
	out    *api.Response
	writer *transcript.Writer // to body
	body   bytes.Buffer
	text   strings.Builder
	length time.Duration
}

func (t *transcription) run(ctx context.Context, transcriber *pipeline.Transcriber, sound *audio.Reader) error {
	t.options = append(t.options,
		pipeline.TranscribeProgress(func(done time.Duration) { t.length = done }),
		pipeline.TranscribeWarnings(t.writer.Warn))
	for segment, err := range transcriber.Transcribe(ctx, sound, t.options...) {
		if err == nil {
			err = t.add(segment)
		}
		if err != nil {
			return err
		}
	}
	if sound.Truncated() {
		const reason = "the file ends in the middle of its sound; it may have been cut short"
		t.writer.Warn(pipeline.TranscriptWarning{Start: t.length, End: max(t.length, sound.Duration()), Reason: reason})
	}
	return nil
}

func (t *transcription) add(segment pipeline.Segment) error {
	delta := segment.Text
	if t.text.Len() == 0 {
		delta = strings.TrimLeftFunc(delta, unicode.IsSpace)
	}
	if t.text.WriteString(delta); t.stream {
		return t.out.Event(object{"type": "transcript.text.delta", "delta": delta})
	}
	if t.translate {
		segment.Language = t.language
	}
	return t.writer.Write(segment)
}

func (t *transcription) finish() error {
	answer := object{"text": t.text.String()}
	if warnings := t.writer.Warnings(); len(warnings) > 0 {
		answer["warnings"] = warnings
		t.out.Header().Set("X-Transcript-Warnings", strconv.Itoa(len(warnings))) // text and subtitles have no room
	}
	switch {
	case t.stream:
		answer["type"] = "transcript.text.done"
		if err := t.out.Event(answer); err != nil {
			return err
		}
		return t.out.Data("[DONE]")
	case t.format == "json":
		answer["text"] = strings.TrimSpace(t.text.String())
		answer["usage"] = object{"type": "duration", "seconds": math.Ceil(t.length.Seconds())}
		return t.out.JSON(answer)
	}
	if err := t.writer.Finish(t.length); err != nil {
		return err
	}
	return t.out.Send(http.StatusOK, transcriptFormats[t.format].mediaType, t.body.Bytes())
}
