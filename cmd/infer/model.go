package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// modelFlags are the flags of every subcommand that runs a model.
type modelFlags struct {
	name    string
	device  string
	threads int
	profile bool
	weights weightFlags

	opened *device.Device
	stderr io.Writer
}

func addModelFlags(cmd *cobra.Command, defaultModel string) *modelFlags {
	f := new(modelFlags)
	addModelName(cmd, &f.name, defaultModel)
	f.addSettings(cmd)
	return f
}

// addModelName adds -m alone, for a subcommand that only reads a model's files.
func addModelName(cmd *cobra.Command, name *string, defaultModel string) {
	cmd.Flags().StringVarP(name, "model", "m", defaultModel, "hub name (with optional @revision), folder or file")
}

func (f *modelFlags) addSettings(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.device, "device", "auto", "where to compute: auto, cpu, cuda or cuda:N")
	cmd.Flags().IntVar(&f.threads, "threads", 0, "CPU threads (default: the physical cores available)")
	cmd.Flags().BoolVar(&f.profile, "profile", false, "print the time spent in each operation at the end")
	cmd.PostRun = func(cmd *cobra.Command, _ []string) {
		if f.profile && f.opened != nil {
			printProfile(cmd.ErrOrStderr(), f.opened.StopProfile())
		}
	}
	f.weights.add(cmd)
}

func addKVFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("kv-dtype", "f16", "type of the KV cache: f16, f32 or q8_0")
}

func kvOption(name string) (pipeline.Option, error) {
	dtype, known := map[string]tensor.DType{"f16": tensor.F16, "f32": tensor.F32, "q8_0": tensor.Q8_0}[strings.ToLower(name)]
	if !known {
		return nil, fmt.Errorf("--kv-dtype must be f16, f32 or q8_0, not %q", name)
	}
	return pipeline.KVDType(dtype), nil
}

// openDevice opens the device, which then lasts as long as the process.
func (f *modelFlags) openDevice(cmd *cobra.Command) (*device.Device, error) {
	const maxThreads = 1024
	if f.threads < 0 || f.threads > maxThreads {
		return nil, fmt.Errorf("--threads must be from 1 to %d, not %d", maxThreads, f.threads)
	}
	warn := func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "warning:", err) }
	dev, err := device.Open(f.device, device.Threads(f.threads), device.Warnings(warn))
	if err != nil {
		return nil, err
	}
	// The threads spin between operations, so whatever prints or serves needs one more.
	if wanted := dev.Threads() + 1; runtime.GOMAXPROCS(0) < wanted {
		runtime.GOMAXPROCS(wanted)
	}
	f.opened, f.stderr = dev, cmd.ErrOrStderr()
	if f.profile {
		dev.StartProfile()
	}
	return dev, nil
}

// options returns the pipeline's options for these flags.
func (f *modelFlags) options(dev *device.Device, bar *progress) []pipeline.Option {
	return []pipeline.Option{
		pipeline.Device(dev), pipeline.Quantize(f.weights.quant), pipeline.LoRA(f.weights.lora),
		pipeline.Progress(showDownloads(bar)), pipeline.Warnings(showWarnings(f.stderr, bar)),
	}
}

// openModel opens the model that the flags name with one of the pipeline's Open functions, showing any downloads.
func openModel[Task io.Closer](cmd *cobra.Command, f *modelFlags,
	open func(context.Context, string, ...pipeline.Option) (Task, error), more ...pipeline.Option,
) (task Task, err error) {
	dev, err := f.openDevice(cmd)
	if err != nil {
		return task, err
	}
	bar := newProgress(cmd)
	defer bar.clear()
	return open(cmd.Context(), f.name, slices.Concat(f.options(dev, bar), more)...)
}

// describeDevice names a device for people: "cpu (AVX2, 8 threads)".
func describeDevice(dev *device.Device) string { return fmt.Sprintf("%v (%s)", dev, dev.Description()) }
