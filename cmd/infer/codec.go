package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/pipeline"
)

const defaultCodec = "kyutai/mimi"

func newCodecCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "codec",
		Short: "Turn sound into a neural codec's codes, and back",
		Example: `  infer codec encode speech.wav -o codes.safetensors
  infer codec decode codes.safetensors -o speech-again.wav`,
	}
	cmd.AddCommand(newEncodeCommand(), newDecodeCommand())
	return cmd
}

func newEncodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "encode SOUND -o CODES",
		Short: "Encode a sound file",
		Long: `Encode a sound file ("-" for standard input) of any length.

The sound is mixed to one channel and resampled. The result is a safetensors file
with one tensor of integers, "codes", of shape [codebooks, frames].`,
		Example: `  infer codec encode speech.wav -o codes.safetensors --codebooks 8`,
		Args:    takes(1, 1),

		ValidArgsFunction: anyFile,
	}
	model := addModelFlags(cmd, defaultCodec)
	output := cmd.Flags().StringP("output", "o", "", "the safetensors file to write")
	codebooks := cmd.Flags().Int("codebooks", 0, "use only the first N codebooks, for a lower bit rate (default: all)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkOutput(args[0], *output); err != nil {
			return err
		}
		sound, err := openSound(cmd, args[0])
		if err != nil {
			return err
		}
		defer sound.Close()
		codec, err := openModel(cmd, model, pipeline.OpenCodec)
		if err != nil {
			return err
		}
		defer codec.Close()
		var opts []pipeline.CodecOption
		if cmd.Flags().Changed("codebooks") {
			opts = append(opts, pipeline.Codebooks(*codebooks))
		}
		bar := newProgress(cmd)
		codes, err := codec.Encode(cmd.Context(), &watchedSound{Reader: sound.Reader, bar: bar}, opts...)
		if bar.clear(); err != nil {
			return err
		}
		warnIfTruncated(cmd, sound)
		return codes.Save(*output)
	}
	return cmd
}

// watchedSound shows how much of a sound has been read.
type watchedSound struct {
	*audio.Reader
	bar     *progress
	samples int
}

func (w *watchedSound) Read(samples []float32) (int, error) {
	n, err := w.Reader.Read(samples)
	w.samples += n
	w.bar.count("seconds", w.samples/w.SampleRate(), cmp.Or(int(w.Duration()/time.Second), -1))
	return n, err
}

func newDecodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decode CODES -o SOUND",
		Short: "Decode codes to a WAV file",
		Long: `Decode the tensor "codes" of a safetensors file, [codebooks, frames], to a WAV file
of one channel at the model's sample rate.`,
		Example: `  infer codec decode codes.safetensors -o speech.wav`,
		Args:    takes(1, 1),

		ValidArgsFunction: anyFile,
	}
	model := addModelFlags(cmd, defaultCodec)
	output := cmd.Flags().StringP("output", "o", "", `the WAV file to write, or "-" for standard output`)
	var format audio.WAVOptions
	cmd.Flags().BoolVar(&format.Float, "float", false, "write 32-bit floats, which never clip, instead of 16-bit integers")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *output != "-" {
			if err := checkOutput(args[0], *output); err != nil {
				return err
			}
		} else if isTerminal(cmd.OutOrStdout()) {
			return errors.New("standard output is a terminal; pipe it, or name a file with -o")
		}
		codes, err := pipeline.LoadCodes(args[0])
		if err != nil {
			return err
		}
		codec, err := openModel(cmd, model, pipeline.OpenCodec)
		if err != nil {
			return err
		}
		defer codec.Close()
		if err := codec.Check(codes); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		write := func(w io.Writer) error { return writeDecoded(cmd, w, codec, codes, format) }
		if *output == "-" {
			return write(cmd.OutOrStdout())
		}
		return atomicfile.Write(*output, write)
	}
	return cmd
}

func writeDecoded(cmd *cobra.Command, w io.Writer, codec *pipeline.Codec, codes pipeline.Codes, format audio.WAVOptions) error {
	wav, err := audio.NewWAVWriter(w, codec.Info().SampleRate, format)
	if err != nil {
		return err
	}
	bar := newProgress(cmd)
	defer bar.clear()
	const frames = 144 // at a time
	decoder, done := codec.NewDecoder(), 0
	for piece := range codes.Chunks(frames) {
		samples, err := decoder.Decode(cmd.Context(), piece)
		if err != nil {
			return err
		}
		if err := wav.Write(samples); err != nil {
			return err
		}
		done += piece.Frames()
		bar.count("frames", done, codes.Frames())
	}
	return wav.Close()
}
