package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/pipeline"
)

type transcribeFlags struct {
	model                          *modelFlags
	language, hint, format, output string
	kvDType                        *string
	translate, words               bool
	temperatures                   []float64
}

func newTranscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "transcribe FILE",
		Short: "Write down the speech in a sound file",
		Long: `Write down the speech in a sound file, as text, subtitles or JSON.

FILE is a recording or a video of any length, or "-" for standard input. Sound
other than WAV, FLAC, MP3, AAC-LC and Opus goes through ffmpeg, if it is installed.`,
		Example: `  infer transcribe talk.mp3
  infer transcribe interview.wav --language de --translate -o interview.srt
  infer transcribe film.mp4 --format vtt`,
		Args: takes(1, 1),

		ValidArgsFunction: anyFile,
	}
	f := &transcribeFlags{model: addModelFlags(cmd, "openai/whisper-base"), kvDType: addKVFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.language, "language", "", "the language spoken, such as en or de (default: the model's own, or auto)")
	flags.BoolVar(&f.translate, "translate", false, "write the transcript in English")
	flags.BoolVar(&f.words, "word-timestamps", false, "time each word in JSON, and keep subtitles to two lines")
	flags.StringVar(&f.hint, "hint", "", "text that shows the model how to spell names and terms")
	flags.Float64SliceVar(&f.temperatures, "temperature", nil, "temperatures to try in turn (default 0,0.2,0.4,0.6,0.8,1)")
	flags.Lookup("temperature").DefValue = "" // or the help would add "(default [])"
	flags.StringVar(&f.format, "format", "", "text, srt, vtt or json (default: the output's extension, or text)")
	flags.StringVarP(&f.output, "output", "o", "-", "file to write")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *asJSON {
			if f.format != "" && f.format != "json" {
				return fmt.Errorf("--json cannot go with --format %s; give one of them", f.format)
			}
			f.format = "json"
		}
		if f.format == "" {
			if f.format = strings.ToLower(strings.TrimPrefix(filepath.Ext(f.output), ".")); !slices.Contains(transcript.Formats, f.format) {
				f.format = "text"
			}
		}
		if f.output == "-" {
			return f.transcribe(cmd, args[0], cmd.OutOrStdout())
		}
		if err := checkOutput(args[0], f.output); err != nil {
			return err
		}
		return atomicfile.Write(f.output, func(out io.Writer) error { return f.transcribe(cmd, args[0], out) })
	}
	return cmd
}

func (f *transcribeFlags) transcribe(cmd *cobra.Command, path string, out io.Writer) error {
	writer, err := transcript.NewWriter(out, f.format)
	if err != nil {
		return err
	}
	kv, err := kvOption(*f.kvDType)
	if err != nil {
		return err
	}
	sound, err := openSound(cmd, path) // before the model, which may have to download
	if err != nil {
		return err
	}
	defer sound.Close()
	t, err := openModel(cmd, f.model, pipeline.OpenTranscriber, kv)
	if err != nil {
		return err
	}
	defer t.Close()

	bar, done := newProgress(cmd), time.Duration(0)
	defer bar.clear()
	show := func(sofar time.Duration) {
		total := int(sound.Duration().Seconds())
		if done = sofar; sound.Duration() == 0 || int(done.Seconds()) > total {
			total = -1
		}
		bar.count("seconds", int(done.Seconds()), total)
	}
	warn := func(warning pipeline.TranscriptWarning) {
		bar.clear()
		fmt.Fprintln(cmd.ErrOrStderr(), "infer: warning:", warning)
		writer.Warn(warning)
	}
	opts := []pipeline.TranscribeOption{
		pipeline.Language(f.language), pipeline.Hint(f.hint), pipeline.Temperatures(f.temperatures...),
		pipeline.TranscribeProgress(show), pipeline.TranscribeWarnings(warn),
	}
	if f.translate {
		opts = append(opts, pipeline.Translate())
	}
	if f.words {
		opts = append(opts, pipeline.WordTimestamps())
	}
	show(0)
	for segment, err := range t.Transcribe(cmd.Context(), sound, opts...) {
		if err != nil {
			return err
		}
		if isTerminal(out) {
			bar.clear()
		}
		if err := writer.Write(segment); err != nil {
			return err
		}
	}
	bar.clear()
	warnIfTruncated(cmd, sound)
	return writer.Finish(done)
}
