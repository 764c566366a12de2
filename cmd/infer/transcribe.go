package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
)

type transcribeFlags struct {
	model                  *modelFlags
	language, hint         string
	format, output, folder string
	kvDType                *string
	translate, words, live bool
	temperatures           []float64
	beams, batch           int
}

func newTranscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transcribe FILE...",
		Short: "Write down the speech in sound files",
		Long: `Write down the speech in sound files, as text, subtitles or JSON.

FILE is a recording or a video of any length, or "-" for standard input. Sound
other than WAV, FLAC, MP3, AAC-LC and Opus goes through ffmpeg, if it is installed.`,
		Example: `  infer transcribe talk.mp3
  infer transcribe interview.wav --language de --translate -o interview.srt
  infer transcribe film.mp4 --format vtt --word-timestamps
  infer transcribe *.m4a --output-dir notes
  arecord -f S16_LE -r 16000 | infer transcribe --live -`,
		Args: takes(1, math.MaxInt),

		ValidArgsFunction: anyFile,
	}
	f := &transcribeFlags{model: addModelFlags(cmd, "openai/whisper-base"), kvDType: addKVFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.language, "language", "", "the language spoken, such as en or de (default: the model's own, or auto)")
	flags.BoolVar(&f.translate, "translate", false, "write the transcript in English")
	flags.BoolVar(&f.words, "word-timestamps", false, "time each word in JSON, and keep subtitles to two lines")
	flags.BoolVar(&f.live, "live", false, "write words as they are spoken, until the sound ends or Ctrl-C")
	flags.StringVar(&f.hint, "hint", "", "text that shows the model how to spell names and terms")
	flags.Float64SliceVar(&f.temperatures, "temperature", nil, "temperatures to try in turn (default 0,0.2,0.4,0.6,0.8,1)")
	flags.Lookup("temperature").DefValue = "" // or the help would add "(default [])"
	flags.IntVar(&f.beams, "beams", 0, "search with this many beams (default: the model's own, or 1)")
	flags.IntVar(&f.batch, "batch", 8, "windows of 30 s to decode together; a pipe has 1 unless this is given")
	flags.StringVar(&f.format, "format", "", "text, srt, vtt or json (default: the output's extension, or text)")
	flags.StringVarP(&f.output, "output", "o", "-", "file to write")
	flags.StringVar(&f.folder, "output-dir", "", "folder in which to write a transcript for each file")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.chooseFormat(*asJSON); err != nil {
			return err
		}
		outputs, err := f.outputsOf(args)
		if err != nil {
			return err
		}
		if f.live {
			return f.transcribeLive(cmd, args, outputs)
		}
		return f.transcribe(cmd, args, outputs)
	}
	return cmd
}

func (f *transcribeFlags) chooseFormat(asJSON bool) error {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(f.output), "."))
	switch {
	case asJSON && f.format != "" && f.format != "json":
		return fmt.Errorf("--json cannot go with --format %s; give one of them", f.format)
	case asJSON:
		f.format = "json"
	case f.format == "" && slices.Contains(transcript.Formats, extension):
		f.format = extension
	case f.format == "":
		f.format = "text"
	}
	return transcript.CheckFormat(f.format)
}

// options returns those that the flags give every recording.
func (f *transcribeFlags) options() []pipeline.TranscribeOption {
	opts := []pipeline.TranscribeOption{
		pipeline.Language(f.language), pipeline.Hint(f.hint), pipeline.Temperatures(f.temperatures...),
		pipeline.TranscribeBeams(f.beams),
	}
	if f.translate {
		opts = append(opts, pipeline.Translate())
	}
	if f.words {
		opts = append(opts, pipeline.WordTimestamps())
	}
	return opts
}
