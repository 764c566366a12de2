package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

// addReasoningFlags adds the flags that steer a model's thoughts, and say where they go.
func addReasoningFlags(cmd *cobra.Command, asJSON *bool) func() ([]pipeline.GenerateOption, error) {
	flags := cmd.Flags()
	effort := flags.String("reasoning-effort", "",
		"how much to think: none, minimal, low, medium, high, xhigh or max (default: the model's)")
	budget := flags.Int("reasoning-budget", -1, "the most tokens of thoughts before the answer; -1 is no limit")
	format := flags.String("reasoning-format", "",
		"auto to keep thoughts apart from the answer, or none to leave them in it (default: auto, or none with --json)")
	return func() ([]pipeline.GenerateOption, error) {
		if *format != "" && *format != "auto" && *format != "none" {
			return nil, fmt.Errorf("--reasoning-format must be auto or none, not %q", *format)
		}
		return []pipeline.GenerateOption{
			pipeline.ReasoningEffort(*effort), pipeline.ReasoningBudget(*budget),
			pipeline.SplitReasoning(*format == "auto" || *format == "" && !*asJSON),
		}, nil
	}
}
