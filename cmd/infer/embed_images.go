package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

// embedImages is embed with --image. Texts among the arguments follow the pictures.
func embedImages(cmd *cobra.Command, images, args []string, flags *encoderFlags, opts []pipeline.EmbedOption) error {
	images, texts := claimImages(images, args)
	if err := refuseWithImages(cmd, "file"); err != nil {
		return err
	}
	paths, err := listImages(images)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("model") {
		flags.name = defaultDualEncoder
	}
	embedder, err := openModel(cmd, flags.modelFlags, pipeline.OpenEmbedder, pipeline.MaxLength(flags.maxLength))
	if err != nil {
		return err
	}
	defer embedder.Close()
	if !embedder.TakesImages() {
		return fmt.Errorf("%s embeds texts, and no pictures; choose a model such as %s", flags.name, defaultDualEncoder)
	}
	var ofTexts []pipeline.Embedding
	if len(texts) > 0 {
		if ofTexts, err = embedder.Embed(cmd.Context(), texts, opts...); err != nil {
			return err
		}
	}

	out := newResults(cmd, flags)
	err = eachImageBatch(cmd, embedder, paths, imageBatchSize(embedder), out, func(batch imageBatch) error {
		embeddings, err := embedder.EmbedImages(cmd.Context(), batch.pictures, opts...)
		for i, embedding := range embeddings {
			out.print(struct {
				imageAsText
				pipeline.Embedding
			}{batch.names[i].asText(), embedding}, "%s", bareVector(embedding.Vector))
		}
		return err
	})
	if err != nil && !errors.Is(err, errUnreadImages) {
		return err
	}
	printEmbeddings(out, ofTexts, texts, len(paths))
	if out.cut > 0 {
		cmd.PrintErrf("%d of %d texts ran past %d tokens, and were cut there\n", out.cut, len(texts), embedder.MaxLength())
	}
	return errors.Join(out.flush(), err)
}
