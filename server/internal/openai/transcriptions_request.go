package openai

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/langcode"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// transcriptFormats maps OpenAI's formats to those of package transcript, with their media types.
var transcriptFormats = map[string]struct{ name, mediaType string }{
	"json":         {"text", ""},
	"verbose_json": {"json", "application/json"},
	"text":         {"text", "text/plain; charset=utf-8"},
	"srt":          {"srt", "text/plain; charset=utf-8"},
	"vtt":          {"vtt", "text/vtt; charset=utf-8"},
}

const granularities = "timestamp_granularities"

// An audioRequest is the form of a transcription or a translation, but for its file and its model.
type audioRequest struct {
	format                   string // OpenAI's name
	language                 string // the code of the one that the text is in, if that is known beforehand
	translate, stream, words bool
	options                  []pipeline.TranscribeOption
}

func parseAudioRequest(form map[string]string, translate bool) (*audioRequest, error) {
	a := &audioRequest{format: cmp.Or(form["response_format"], "json"), translate: translate}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		if err := a.set(name, form[name]); err != nil {
			return nil, err
		}
	}
	format, known := transcriptFormats[a.format]
	switch hasTimes := format.name != "text"; {
	case !known:
		return nil, api.BadParam("response_format", "must be json, verbose_json, text, srt or vtt, not %.40q", a.format)
	case a.stream && hasTimes:
		return nil, api.BadParam("stream", "needs the response_format json or text, not %s", a.format)
	case a.words && !hasTimes:
		return nil, api.BadParam(granularities, "needs the response_format verbose_json, srt or vtt for words")
	}
	if translate {
		a.language, a.options = "en", append(a.options, pipeline.Translate())
	}
	if !a.stream { // whose text would come in bursts
		a.options = append(a.options, pipeline.BatchWindows(8))
	}
	return a, nil
}

func (a *audioRequest) set(name, value string) (err error) {
	switch name {
	case "file", "model", "response_format":
	case "prompt":
		a.options = append(a.options, pipeline.Hint(value))
	case "language":
		a.options = append(a.options, pipeline.Language(value))
		if code := langcode.Of(value); code != "auto" {
			a.language = code
		}
	case "temperature":
		temperature, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return api.BadParam(name, "must be a number, not %.40q", value)
		}
		if temperature != 0 { // As with OpenAI, 0 rises as far as a window needs.
			a.options = append(a.options, pipeline.Temperatures(temperature))
		}
	case "stream":
		if a.stream, err = strconv.ParseBool(strings.ToLower(value)); err != nil {
			return api.BadParam(name, "must be true or false, not %.40q", value)
		}
	case granularities:
		for unit := range strings.SplitSeq(value, ",") {
			if unit != "segment" && unit != "word" {
				return api.BadParam(name, "must hold segment, word or both, not %.40q", unit)
			}
			a.words = a.words || unit == "word"
		}
		if a.words {
			a.options = append(a.options, pipeline.WordTimestamps())
		}
	default:
		if !slices.Contains(dialect.Harmless, name) {
			return api.Unsupported(name, "leave it out")
		}
	}
	return nil
}
