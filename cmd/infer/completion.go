package main

import (
	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/transcript"
)

var (
	anyFile    = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	modelFiles = cobra.FixedCompletions([]string{"gguf", "safetensors"}, cobra.ShellCompDirectiveFilterFileExt) // and folders
)

// flagValues says what Tab offers after a flag. A flag's name means the same in every command.
var flagValues = map[string]cobra.CompletionFunc{
	"chat-template": anyFile,
	"device":        oneOf("auto", "cpu", "cuda"),
	"draft":         modelFiles,
	"file":          anyFile,
	"format":        oneOf(transcript.Formats...),
	"kv-dtype":      oneOf("f16", "f32", "q8_0"),
	"lora":          cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	"model":         modelFiles,
	"output":        anyFile,
	"precision":     oneOf("exact", "fast"),
	"quant":         oneOf("q4_0", "q4_1", "q4_k_m", "q5_0", "q5_1", "q5_k_m", "q6_k", "q8_0", "f16", "bf16"),
	"schema":        anyFile,
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeValues sets up completion for cmd and its subcommands. Prompts, numbers and the like get no offers.
func completeValues(cmd *cobra.Command) {
	cmd.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for name, values := range flagValues {
		_ = cmd.RegisterFlagCompletionFunc(name, values) // It fails for the flags that cmd lacks.
	}
	for _, sub := range cmd.Commands() {
		completeValues(sub)
	}
}
