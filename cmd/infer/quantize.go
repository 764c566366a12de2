package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
)

// weightFlags change a model's weights as they load.
type weightFlags struct{ quant, lora string }

func (f *weightFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.quant, "quant", "", "quantise the weights: q8_0, q6_k, q5_k_m, q4_k_m, q4_0 and others")
	cmd.Flags().StringVar(&f.lora, "lora", "", "merge a LoRA adapter that PEFT saved: a folder or hub name")
}

func (f *weightFlags) open(cmd *cobra.Command, name string, bar *progress) (*loader.Checkpoint, error) {
	opts := append(downloadOptions(cmd, bar), loader.Quantize(f.quant), loader.LoRA(f.lora))
	return loader.Open(cmd.Context(), name, opts...)
}

func newQuantizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quantize [MODEL] --quant TYPE -o FILE.gguf",
		Short: "Write a model as a quantised GGUF file",
		Long: `Write a model as a quantised GGUF file, which Wick and llama.cpp both run.

The types are llama.cpp's: q8_0, q6_k, q5_k_m, q5_1, q5_0, q4_k_m, q4_1 and q4_0, or
f16 and bf16 to convert without quantising. The file appears only once it is whole.`,
		Example: `  infer quantize -m HuggingFaceTB/SmolLM2-1.7B-Instruct --quant q4_k_m -o smol.gguf`,
	}
	model, weights := addModelArgument(cmd), new(weightFlags)
	weights.add(cmd)
	output := cmd.Flags().StringP("output", "o", "", "the file to write")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if weights.quant == "" || *output == "" {
			return errors.New("give a type and a file to write, as in --quant q4_k_m -o model.gguf")
		}
		if err := checkOutput(*model, *output); err != nil {
			return err
		}
		bar := newProgress(cmd)
		checkpoint, err := weights.open(cmd, *model, bar)
		if err != nil {
			return err
		}
		defer checkpoint.Close()
		err = checkpoint.SaveGGUF(cmd.Context(), *output, loader.GGUFOptions{
			Progress: func(done, total int64) { bar.draw("writing", done, total, true) },
		})
		if bar.clear(); err != nil {
			return err
		}
		written, err := os.Stat(*output)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, map[string]any{"path": *output, "quant": weights.quant, "bytes": written.Size()})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s (%s)\n", *output, describeBytes(int(written.Size())))
		return err
	}
	return cmd
}
