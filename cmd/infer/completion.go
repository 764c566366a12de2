package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/transcript"
	"github.com/wick/wick/loader"
)

var (
	anyFile    = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	modelFiles = cobra.FixedCompletions([]string{"gguf", "safetensors"}, cobra.ShellCompDirectiveFilterFileExt) // and folders
)

// flagValues says what Tab offers after a flag. A flag's name means the same in every command.
var flagValues = map[string]cobra.CompletionFunc{
	"chat-template":    anyFile,
	"config":           anyFile,
	"device":           oneOf("auto", "cpu", "cuda"),
	"draft":            anyModel,
	"file":             anyFile,
	"format":           oneOf(transcript.Formats...),
	"image":            anyFile,
	"kv-dtype":         oneOf("f16", "f32", "q8_0"),
	"log-format":       oneOf("text", "json"),
	"lora":             cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	"model":            anyModel,
	"output":           anyFile,
	"output-dir":       cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	"precision":        oneOf("exact", "fast"),
	"quant":            oneOf("q4_0", "q4_1", "q4_k_m", "q5_0", "q5_1", "q5_k_m", "q6_k", "q8_0", "f16", "bf16"),
	"reasoning-format": oneOf("auto", "none"),
	"reasoning-effort": oneOf("none", "minimal", "low", "medium", "high", "xhigh", "max"),
	"schema":           anyFile,
}

// cachedModels offers the names in the cache that start with what has been typed, and are not among the arguments.
func cachedModels(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	models, _, _ := loader.Cached() // A cache that cannot be read offers nothing.
	for _, m := range models {
		if strings.HasPrefix(m.Name, typed) && !slices.Contains(args, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// anyModel offers cached models or, if none fits, files and folders. Shells cannot offer both at once.
func anyModel(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if names, directive := cachedModels(cmd, nil, typed); names != nil {
		return names, directive
	}
	return modelFiles(cmd, args, typed)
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
