package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

// addSchemaFlags adds --schema, --strict and --regex. The function that it returns reads and checks them, so that a
// mistake shows before any model is downloaded.
func addSchemaFlags(cmd *cobra.Command) func() ([]pipeline.GenerateOption, error) {
	flags := cmd.Flags()
	path := flags.String("schema", "", "answer in JSON that is valid under the JSON Schema in this `FILE`")
	strict := flags.Bool("strict", true, "refuse the keywords of --schema that cannot be enforced; =false drops them")
	regex := flags.String("regex", "", "answer with a text that this regular `EXPRESSION` matches from start to end")
	return func() ([]pipeline.GenerateOption, error) {
		switch {
		case flags.Changed("regex") && flags.Changed("schema"):
			return nil, errors.New("--regex cannot go with --schema; use the schema's pattern keyword")
		case flags.Changed("regex"):
			return []pipeline.GenerateOption{pipeline.Regex(*regex)}, pipeline.CheckRegex(*regex)
		case !flags.Changed("schema"):
			return nil, nil
		}
		schema, err := readText(cmd, *path)
		if err != nil {
			return nil, err
		}
		opts := []pipeline.GenerateOption{pipeline.JSONSchema([]byte(schema))}
		if !*strict { // What it drops is then reported with the request.
			return append(opts, pipeline.LenientSchema(func(note string) { cmd.PrintErrln("Not enforced:", note) })), nil
		}
		if err := pipeline.CheckSchema([]byte(schema)); err != nil {
			return nil, fmt.Errorf("%s: %w", *path, err)
		}
		return opts, nil
	}
}
