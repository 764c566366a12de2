package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newBenchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a language model's speed",
		Long: `Measure a language model's speed, in tokens a second over all streams.

Prefill is reading a prompt and decode is writing an answer. Each figure is the
median of its runs, which follow a short warm-up and take the same path as "run".`,
		Example: `  infer bench -p 512 -n 128
  infer bench -p 0 -n 32 --depth 4096
  infer bench -p 0 --streams 8 --json`,
		Args: takes(0, 0),
	}
	// There is no cache budget: it would count the pages that the streams share once for each.
	model := &generatorFlags{
		modelFlags: addModelFlags(cmd, defaultLanguageModel), kvDType: addKVFlag(cmd), precision: addPrecisionFlag(cmd),
		cacheBudget: math.MaxInt,
	}
	var opts pipeline.BenchmarkOptions
	cmd.Flags().IntVarP(&opts.Prefill, "prefill", "p", 512, "tokens in the prompt; 0 skips this part")
	cmd.Flags().IntVarP(&opts.Decode, "decode", "n", 128, "tokens to generate; 0 skips this part")
	cmd.Flags().IntVar(&opts.Depth, "depth", 0, "tokens in the cache when each run starts")
	cmd.Flags().IntVar(&opts.Streams, "streams", 1, "requests that run at once")
	cmd.Flags().IntVar(&opts.Repeat, "repeat", 3, "runs of each part")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if opts.Streams < 1 || opts.Streams > 1024 || opts.Repeat < 1 {
			return errors.New("--streams must be from 1 to 1024, and --repeat at least 1")
		}
		g, err := model.open(cmd, pipeline.MaxBatch(opts.Streams))
		if err != nil {
			return err
		}
		defer g.Close()
		speed, err := g.Benchmark(cmd.Context(), opts)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, struct {
				Model   string  `json:"model"`
				Device  string  `json:"device"`
				Prefill float64 `json:"prefill_tps,omitempty"`
				Decode  float64 `json:"decode_tps,omitempty"`
			}{model.name, describeDevice(g.Device()), speed.Prefill, speed.Decode})
		}
		report := fmt.Sprintf("%s on %s\n", model.name, describeDevice(g.Device()))
		if opts.Prefill > 0 {
			report += fmt.Sprintf("prefill %9.1f tokens/s\n", speed.Prefill)
		}
		if opts.Decode > 0 {
			report += fmt.Sprintf("decode  %9.1f tokens/s\n", speed.Decode)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), report)
		return err
	}
	return cmd
}
