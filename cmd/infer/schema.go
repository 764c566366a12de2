package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

// addSchemaFlag adds --schema. The function that it returns reads and checks the file, so that a mistake in it shows
// before any model is downloaded.
func addSchemaFlag(cmd *cobra.Command) func() ([]pipeline.GenerateOption, error) {
	path := cmd.Flags().String("schema", "", "answer in JSON that is valid under the JSON Schema in this `FILE`")
	return func() ([]pipeline.GenerateOption, error) {
		if !cmd.Flags().Changed("schema") {
			return nil, nil
		}
		schema, err := readText(cmd, *path)
		if err != nil {
			return nil, err
		}
		if err := pipeline.CheckSchema([]byte(schema)); err != nil {
			return nil, fmt.Errorf("%s: %w", *path, err)
		}
		return []pipeline.GenerateOption{pipeline.JSONSchema([]byte(schema))}, nil
	}
}
