package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
)

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [MODEL]",
		Short: "Show a model's settings and tensors",
		Long: `Show a model's settings and tensors, without running it.

A GGUF file is shown as Wick sees it, under the names that transformers uses.`,
		Example: `  infer inspect model.gguf --tensors
  infer inspect HuggingFaceTB/SmolLM2-135M-Instruct --quant q4_k_m`,
	}
	model, weights := addModelArgument(cmd), new(weightFlags)
	weights.add(cmd)
	listTensors := cmd.Flags().Bool("tensors", false, "list every tensor (JSON always does)")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		bar := newProgress(cmd)
		defer bar.clear()
		checkpoint, err := weights.open(cmd.Context(), *model, bar)
		if err != nil {
			return err
		}
		defer checkpoint.Close()
		report, err := inspect(cmd.Context(), checkpoint)
		if bar.clear(); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, report)
		}
		return report.print(cmd.OutOrStdout(), *listTensors)
	}
	return cmd
}

type inspection struct {
	Model      string                     `json:"model"`
	Parameters int                        `json:"parameters"`
	Bytes      int                        `json:"bytes"`
	Config     map[string]json.RawMessage `json:"config"`
	Tensors    []tensorRow                `json:"tensors"`

	bytesByType map[string]int
}

type tensorRow struct {
	Name  string `json:"name"`
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
	Bytes int    `json:"bytes"`
}

func inspect(ctx context.Context, checkpoint *loader.Checkpoint) (*inspection, error) {
	report := &inspection{Model: checkpoint.Name(), Tensors: []tensorRow{}, bytesByType: map[string]int{}}
	config, configErr := checkpoint.Config(ctx)
	if configErr != nil && !errors.Is(configErr, fs.ErrNotExist) { // A lone safetensors file has no config.
		return nil, configErr
	}
	weights, err := checkpoint.Weights(ctx)
	if configErr != nil && errors.Is(err, fs.ErrNotExist) {
		err = configErr // It says more about what the name stands for.
	}
	if err == nil && configErr == nil {
		err = json.Unmarshal(config, &report.Config)
	}
	if err != nil {
		return nil, err
	}
	for _, t := range weights.Describe() {
		count := 1
		for _, n := range t.Shape {
			count *= n
		}
		report.Parameters += count
		report.Bytes += t.Bytes
		report.bytesByType[t.DType.String()] += t.Bytes
		report.Tensors = append(report.Tensors, tensorRow{t.Name, t.DType.String(), t.Shape, t.Bytes})
	}
	return report, nil
}

func (r *inspection) print(out io.Writer, listTensors bool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var types []string
	for _, name := range slices.Sorted(maps.Keys(r.bytesByType)) {
		types = append(types, name+" "+describeBytes(r.bytesByType[name]))
	}
	fmt.Fprintf(table, "model\t%s\nparameters\t%d in %d tensors\nweights\t%s (%s)\n\n",
		r.Model, r.Parameters, len(r.Tensors), describeBytes(r.Bytes), strings.Join(types, ", "))
	for _, key := range slices.Sorted(maps.Keys(r.Config)) {
		value, _ := json.Marshal(r.Config[key]) // on one line
		if short := fmt.Sprintf("%.100s", value); len(short) < len(value) {
			value = []byte(short + "…")
		}
		fmt.Fprintf(table, "%s\t%s\n", printable(key), value)
	}
	if listTensors {
		fmt.Fprintln(table)
		for _, t := range r.Tensors {
			fmt.Fprintf(table, "%s\t%s\t%v\t%s\n", printable(t.Name), t.DType, t.Shape, describeBytes(t.Bytes))
		}
	}
	return table.Flush()
}

// printable escapes what a file could use to steer the terminal.
func printable(name string) string { return strings.Trim(fmt.Sprintf("%q", name), `"`) }

func describeBytes(n int) string {
	size, unit := float64(n), "B"
	for _, larger := range []string{"kB", "MB", "GB"} {
		if size >= 1000 {
			size, unit = size/1000, larger
		}
	}
	return fmt.Sprintf("%.4g %s", size, unit)
}
