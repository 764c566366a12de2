package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

// classifyImages is classify with --image. Given labels, it is zero-shot.
func classifyImages(cmd *cobra.Command, images, args []string, flags *encoderFlags, candidates pipeline.Candidates,
) error {
	images, rest := claimImages(images, args)
	if len(rest) > 0 {
		return fmt.Errorf("%.80q is not a picture's file; classify texts and pictures in separate runs", rest[0])
	}
	if err := refuseWithImages(cmd, "file", "max-length", "pair"); err != nil {
		return err
	}
	paths, err := listImages(images)
	if err != nil {
		return err
	}
	open, defaultModel := pipeline.OpenImageClassifier, defaultImageClassifier
	if len(candidates.Labels) > 0 {
		open, defaultModel = openZeroShot(candidates), defaultDualEncoder
	}
	if !cmd.Flags().Changed("model") {
		flags.name = defaultModel
	}
	classifier, err := openModel(cmd, flags.modelFlags, open)
	if err != nil {
		return err
	}
	defer classifier.Close()

	out := newResults(cmd, flags)
	return eachImageBatch(cmd, classifier, paths, imageBatchSize(classifier), out, func(batch imageBatch) error {
		classes, err := classifier.Classify(cmd.Context(), batch.pictures)
		for i, class := range classes {
			name := batch.names[i]
			out.print(struct {
				imageAsText
				pipeline.Classification
			}{name.asText(), class}, "%s\t%.4f\t%s", oneLine(class.Name), class.Score, oneLine(name.Image))
		}
		return err
	})
}

func openZeroShot(candidates pipeline.Candidates,
) func(context.Context, string, ...pipeline.Option) (*pipeline.ImageClassifier, error) {
	return func(ctx context.Context, name string, opts ...pipeline.Option) (*pipeline.ImageClassifier, error) {
		embedder, err := pipeline.OpenEmbedder(ctx, name, opts...)
		if err != nil {
			return nil, err
		}
		classifier, err := embedder.ZeroShot(ctx, candidates)
		if err != nil {
			_ = embedder.Close() // The first error is the one to report.
		}
		return classifier, err
	}
}
