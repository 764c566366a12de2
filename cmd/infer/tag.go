package main

import (
	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newTagCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag [TEXT...]",
		Short: "Find the names and other entities in texts",
		Long: `Print a line for each entity: the index of its text, its start and end, label, score and
words. The default model finds people, places and organisations in English.

` + documentsHelp,
		Example: `  infer tag "Ada Lovelace was born in London"
  infer tag --json --file report.txt`,
	}
	flags := addDocumentFlags(cmd, "dslim/bert-base-NER")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := newResults(cmd, flags.encoderFlags)
		tag := func(t *pipeline.Tagger, texts []string, first int) error {
			taggings, err := t.Tag(cmd.Context(), texts)
			for i, tagging := range taggings {
				for j := range tagging.Entities {
					e := &tagging.Entities[j]
					if e.Start, e.End = e.Start+flags.skipped, e.End+flags.skipped; !out.asJSON {
						out.print(nil, "%d\t%d\t%d\t%s\t%.4f\t%s", first+i, e.Start, e.End, e.Label, e.Score,
							oneLine(e.Text))
					}
				}
				if out.asJSON {
					out.print(struct {
						Index int `json:"index"`
						pipeline.Tagging
					}{first + i, tagging}, "")
				}
			}
			return err
		}
		return runOnDocuments(cmd, args, flags, pipeline.OpenTagger, out, tag)
	}
	return cmd
}
