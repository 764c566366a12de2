package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newRerankCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rerank --query QUERY [TEXT...]",
		Short: "Order texts by how well they answer a query",
		Long:  "Order texts by how well they answer a query, and print each one's index and score, the best first.\n\n" + textsHelp,
		Example: `  infer rerank --query "capital of France" "Paris is on the Seine" "Bananas are yellow"
  infer rerank --query "how do candles work" --top-n 5 --file passages.txt`,
	}
	flags := addEncoderFlags(cmd, "cross-encoder/ms-marco-MiniLM-L6-v2")
	query := cmd.Flags().StringP("query", "q", "", "what the texts should answer (required)")
	top := cmd.Flags().Int("top-n", 0, "print only this many of the best (default: all)")

	type result struct {
		pipeline.Match
		Text string `json:"text"`
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *query == "" {
			return errors.New("give the query with --query")
		}
		if *top < 0 {
			return errors.New("--top-n must not be negative")
		}
		var ranked []result
		keepBest := func() {
			slices.SortStableFunc(ranked, func(a, b result) int { return cmp.Compare(b.Score, a.Score) })
			ranked = ranked[:min(len(ranked), cmp.Or(*top, len(ranked)))]
		}
		out := newResults(cmd, flags)
		err := runEncoder(cmd, args, flags, pipeline.OpenReranker, out, func(r *pipeline.Reranker, texts []string, first int) error {
			matches, err := r.Rerank(cmd.Context(), *query, texts)
			for _, match := range matches {
				out.count(match.Length)
				text := texts[match.Index]
				match.Index += first
				ranked = append(ranked, result{match, text})
			}
			if *top > 0 && len(ranked)/2 > *top { // Memory then follows --top-n, not the input.
				keepBest()
			}
			return err
		})
		if err != nil {
			return err
		}
		keepBest()
		for _, r := range ranked {
			out.print(r, "%d\t%.4f\t%s", r.Index, r.Score, oneLine(r.Text))
		}
		return out.flush()
	}
	return cmd
}
