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
	"github.com/wick/wick/pipeline"
)

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [MODEL]",
		Short: "Show whether a model runs, and its settings and tensors",
		Long: `Show whether Wick can run a model, for which tasks, and its settings and tensors.
It reads the settings and the headers of the files, and downloads no weights.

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
		checkpoint, err := weights.open(cmd, *model, bar)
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
	Model     string                     `json:"model"`
	Tasks     []string                   `json:"tasks"`
	Reason    string                     `json:"reason,omitempty"` // why Tasks is empty or, if that is not known, null
	Config    map[string]json.RawMessage `json:"config"`
	*Contents                            // nil if the tensors cannot be listed
}

// Contents describes a model's tensors.
type Contents struct {
	Parameters int         `json:"parameters"`
	Bytes      int         `json:"bytes"`
	Tensors    []tensorRow `json:"tensors"`
}

type tensorRow struct {
	Name  string `json:"name"`
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
	Bytes int    `json:"bytes"`
}

// inspect fails for files that are missing, damaged or out of reach. That Wick cannot run a model is a finding.
func inspect(ctx context.Context, checkpoint *loader.Checkpoint) (*inspection, error) {
	report := &inspection{Model: checkpoint.Name(), Tasks: []string{}}
	config, configErr := checkpoint.Config(ctx)
	isLone := errors.Is(configErr, fs.ErrNotExist) // A lone safetensors file has no config.
	if configErr == nil {
		configErr = json.Unmarshal(config, &report.Config)
	}
	if configErr != nil && !isLone && !errors.Is(configErr, errors.ErrUnsupported) {
		return nil, configErr
	}
	tensors, err := checkpoint.Describe(ctx)
	switch {
	case isLone && errors.Is(err, fs.ErrNotExist):
		return nil, configErr // It says more about what the name stands for.
	case err != nil && !errors.Is(err, errors.ErrUnsupported):
		return nil, err
	case tensors != nil:
		report.Contents = summarize(tensors)
	}
	tasks, err := pipeline.Tasks(ctx, checkpoint)
	switch {
	case err == nil:
		report.Tasks = tasks
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, loader.ErrOffline), errors.Is(err, fs.ErrPermission):
		report.Tasks, report.Reason = nil, oneLine(err.Error())
	default:
		report.Reason = oneLine(strings.TrimPrefix(err.Error(), checkpoint.Name()+": "))
	}
	return report, nil
}

func summarize(tensors []loader.TensorInfo) *Contents {
	c := &Contents{Tensors: []tensorRow{}}
	for _, t := range tensors {
		count := 1
		for _, n := range t.Shape {
			count *= n
		}
		c.Parameters += count
		c.Bytes += t.Bytes
		c.Tensors = append(c.Tensors, tensorRow{t.Name, t.DType.String(), t.Shape, t.Bytes})
	}
	return c
}

func (r *inspection) verdict() string {
	switch {
	case r.Tasks == nil:
		return "unknown: " + r.Reason
	case len(r.Tasks) == 0:
		return "no: " + r.Reason
	}
	return "yes: " + strings.Join(r.Tasks, ", ")
}

func (c *Contents) describeTypes() string {
	bytesByType := map[string]int{}
	for _, t := range c.Tensors {
		bytesByType[t.DType] += t.Bytes
	}
	var types []string
	for _, name := range slices.Sorted(maps.Keys(bytesByType)) {
		types = append(types, name+" "+describeBytes(bytesByType[name]))
	}
	return strings.Join(types, ", ")
}

func (r *inspection) print(out io.Writer, listTensors bool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "model\t%s\nruns\t%s\n", r.Model, r.verdict())
	if r.Contents != nil {
		fmt.Fprintf(table, "parameters\t%d in %d tensors\nweights\t%s (%s)\n",
			r.Parameters, len(r.Tensors), describeBytes(r.Bytes), r.describeTypes())
	} else if len(r.Tasks) > 0 {
		fmt.Fprintln(table, "weights\ta PyTorch pickle, whose tensors show after 'infer pull'")
	}
	fmt.Fprintln(table)
	for _, key := range slices.Sorted(maps.Keys(r.Config)) {
		value, _ := json.Marshal(r.Config[key]) // on one line
		if short := fmt.Sprintf("%.100s", value); len(short) < len(value) {
			value = []byte(short + "…")
		}
		fmt.Fprintf(table, "%s\t%s\n", printable(key), value)
	}
	if listTensors && r.Contents != nil {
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
