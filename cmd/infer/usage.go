package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// explainMistakes makes each mistake in a command line an error that shows the way out. Left to itself, cobra answers
// some of them with a page of help and status 0.
func explainMistakes(root *cobra.Command) {
	root.SetFlagErrorFunc(explainFlag)
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.HasSubCommands() {
			cmd.Args, cmd.SuggestionsMinimumDistance = noSuchCommand, 2
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		cmd, rest, _ := root.Find(topic)
		return noSuchCommand(cmd, rest)
	}
}

// noSuchCommand refuses the words that are left once cobra has found cmd.
func noSuchCommand(cmd *cobra.Command, rest []string) error {
	if len(rest) == 0 {
		return nil
	}
	return withWayOut(cmd, fmt.Errorf("unknown command %.60q", rest[0]), cmd.SuggestionsFor(rest[0]))
}

func explainFlag(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 { // The flag is for a command whose name is mistyped.
		return noSuchCommand(cmd, cmd.Flags().Args())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		return withWayOut(cmd, err, flagsLike(cmd, unknown.GetSpecifiedName()))
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.As(err, new(*strconv.NumError)) {
		err = fmt.Errorf("--%s cannot be %.60q", invalid.GetFlag().Name, invalid.GetValue())
	}
	return withWayOut(cmd, err, nil)
}

// flagsLike returns the flags that a mistyped name may stand for. Cobra finds only commands, so it is given them as such.
func flagsLike(cmd *cobra.Command, typed string) []string {
	names := &cobra.Command{SuggestionsMinimumDistance: 2}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" {
			names.AddCommand(&cobra.Command{Use: "--" + flag.Name, Run: func(*cobra.Command, []string) {}})
		}
	})
	return names.SuggestionsFor("--" + typed)
}

func withWayOut(cmd *cobra.Command, err error, guesses []string) error {
	if len(guesses) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, strings.Join(guesses, " or "))
	}
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

// takes checks the number of a subcommand's arguments, and shows its usage if that is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
