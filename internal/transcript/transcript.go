// Package transcript writes a transcript as text, subtitles or JSON, for the command and the server.
package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/pipeline"
)

// Formats lists the names that [NewWriter] takes.
var Formats = []string{"text", "srt", "vtt", "json"}

// A Writer writes each segment as it comes, except in JSON, which is one document at the end.
type Writer struct {
	out     io.Writer
	format  string
	count   int           // of cues
	shown   time.Duration // until when the latest cue is
	heading string        // that text has still to get
	text    strings.Builder
	json    document
}

// document has the shape of OpenAI's verbose_json. Times are in seconds.
type document struct {
	File     string    `json:"file,omitempty"`
	Text     string    `json:"text"`
	Language string    `json:"language"`
	Duration float64   `json:"duration"`
	Segments []segment `json:"segments"`
	Words    []word    `json:"words,omitzero"`
	Warnings []Warning `json:"warnings,omitempty"` // not in OpenAI's
}

// A Warning is the JSON form of a [pipeline.TranscriptWarning].
type Warning struct {
	Start  float64 `json:"start"`
	End    float64 `json:"end"`
	Reason string  `json:"reason"`
}

type segment struct {
	ID               int     `json:"id"`
	Seek             int64   `json:"seek"` // the start of its window, in frames of 10 ms
	Start            float64 `json:"start"`
	End              float64 `json:"end"`
	Text             string  `json:"text"`
	Tokens           []int   `json:"tokens"`
	Temperature      float64 `json:"temperature"`
	LogProb          float64 `json:"avg_logprob"`
	CompressionRatio float64 `json:"compression_ratio"`
	NoSpeechProb     float64 `json:"no_speech_prob"`
	Words            []word  `json:"words,omitempty"`
}

type word struct {
	Text        string  `json:"word"`
	Start       float64 `json:"start"`
	End         float64 `json:"end"`
	Probability float64 `json:"probability"`
}

// CheckFormat refuses a name that is not one of [Formats].
func CheckFormat(format string) error {
	if !slices.Contains(Formats, format) {
		return fmt.Errorf("there is no format %.40q; choose one of %s", format, strings.Join(Formats, ", "))
	}
	return nil
}

// NewWriter checks the format, and writes nothing yet.
func NewWriter(out io.Writer, format string) (*Writer, error) {
	if err := CheckFormat(format); err != nil {
		return nil, err
	}
	return &Writer{out: out, format: format, json: document{Segments: []segment{}}}, nil
}

// ListWords has JSON list all the words at its top level too, without their spaces, as OpenAI's API does.
func (w *Writer) ListWords() { w.json.Words = []word{} }

// SetLanguage gives the language that JSON states if no segment names one.
func (w *Writer) SetLanguage(code string) { w.json.Language = code }

// SetFile names the recording, in a heading of text or a field of JSON.
func (w *Writer) SetFile(name string) { w.json.File, w.heading = name, "==> "+oneLine(name)+" <==\n" }

const vttHeader = "WEBVTT\n\n"

var (
	vttEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// SubRip has no escapes, yet players act on <tags>, {overrides}, \N and arrows. An invisible word joiner breaks
	// each up and leaves it looking the same.
	srtEscaper = strings.NewReplacer("<", "<\u2060", "{", "{\u2060", `\`, "\\\u2060", "-->", "--\u2060>")
)

// Write adds a segment. In subtitles, one that has words becomes cues of at most two lines.
func (w *Writer) Write(s pipeline.Segment) (err error) {
	switch w.format {
	case "text":
		_, err = fmt.Fprintln(w.out, w.heading+oneLine(s.Text))
		w.heading = ""
	case "json":
		w.collect(s)
	default:
		var text strings.Builder
		for _, c := range cuesOf(s, w.shown) {
			w.count, w.shown = w.count+1, c.end
			text.WriteString(w.formatCue(c))
		}
		_, err = io.WriteString(w.out, text.String())
	}
	return err
}

func (w *Writer) formatCue(c cue) string {
	text := strings.Join(c.lines, "\n")
	if w.format == "srt" {
		return fmt.Sprintf("%d\n%s --> %s\n%s\n\n", w.count, clock(c.start, ','), clock(c.end, ','), srtEscaper.Replace(text))
	}
	text = fmt.Sprintf("%s --> %s\n%s\n\n", clock(c.start, '.'), clock(c.end, '.'), vttEscaper.Replace(text))
	if w.count == 1 {
		return vttHeader + text
	}
	return text
}

func (w *Writer) collect(s pipeline.Segment) {
	var words []word
	for _, timed := range s.Words {
		entry := word{timed.Text, seconds(timed.Start), seconds(timed.End), timed.Probability}
		words = append(words, entry)
		if entry.Text = strings.TrimSpace(entry.Text); w.json.Words != nil {
			w.json.Words = append(w.json.Words, entry)
		}
	}
	w.text.WriteString(s.Text)
	w.json.Language = cmp.Or(s.Language, w.json.Language)
	w.json.Segments = append(w.json.Segments, segment{
		len(w.json.Segments), s.WindowStart.Milliseconds() / 10, seconds(s.Start), seconds(s.End), s.Text, s.IDs,
		s.Temperature, s.LogProb, s.CompressionRatio, s.NoSpeechProb, words,
	})
}

// Warn notes a stretch that the model gave up on. Of the formats, only JSON has a place for it.
func (w *Writer) Warn(warning pipeline.TranscriptWarning) {
	w.json.Warnings = append(w.json.Warnings, Warning{seconds(warning.Start), seconds(warning.End), warning.Reason})
}

// Warnings returns those noted so far.
func (w *Writer) Warnings() []Warning { return w.json.Warnings }

// Finish ends the transcript of a recording of the given length.
func (w *Writer) Finish(length time.Duration) (err error) {
	switch {
	case w.format == "text" && w.heading != "":
		_, err = io.WriteString(w.out, w.heading)
	case w.format == "vtt" && w.count == 0:
		_, err = io.WriteString(w.out, vttHeader)
	case w.format == "json":
		w.json.Text, w.json.Duration = strings.TrimSpace(w.text.String()), seconds(length)
		err = json.NewEncoder(w.out).Encode(w.json)
	}
	return err
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func clock(d time.Duration, point rune) string {
	ms := d.Milliseconds()
	return fmt.Sprintf("%02d:%02d:%02d%c%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, point, ms%1000)
}
