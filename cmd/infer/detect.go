package main

import (
	"errors"
	"fmt"
	"image"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/pipeline"
)

func newDetectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "detect PICTURE...",
		Short: "Find objects in pictures",
		Long: `Print a line for each object, the surest first: its label, its score, its box as left,
top, right and bottom in pixels of the upright picture, and the file. With --json, a
line is a picture with all its objects.

` + imagesHelp,
		Example: `  infer detect street.jpg
  infer detect street.jpg --threshold 0.9 -o boxes.png
  infer detect --json holiday/`,
	}
	cmd.ValidArgsFunction = anyFile
	flags := &encoderFlags{modelFlags: addModelFlags(cmd, "facebook/detr-resnet-50"), asJSON: addJSONFlag(cmd)}
	images := addImageFlag(cmd)
	threshold := cmd.Flags().Float64("threshold", 0.5, "the score that an object must be above")
	output := cmd.Flags().StringP("output", "o", "", "draw the boxes on a copy of the picture, in this PNG or JPEG file")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths, err := listImages(slices.Concat(*images, args))
		switch {
		case err != nil:
			return err
		case len(paths) == 0:
			return errors.New("name a picture, as in infer detect street.jpg")
		case !(*threshold >= 0 && *threshold <= 1):
			return fmt.Errorf("--threshold must be between 0 and 1, not %v", *threshold)
		}
		d := detection{cmd: cmd, out: newResults(cmd, flags), threshold: *threshold}
		if cmd.Flags().Changed("output") {
			return d.draw(flags.modelFlags, paths, *output)
		}
		if d.detector, err = openModel(cmd, flags.modelFlags, pipeline.OpenDetector); err != nil {
			return err
		}
		defer d.detector.Close()
		const atOnce = 2 // A picture takes long enough to be worth printing soon.
		return eachImageBatch(cmd, d.detector, paths, atOnce, d.out, func(batch imageBatch) error {
			_, err := d.print(batch)
			return err
		})
	}
	return cmd
}

// A detection is one run of detect.
type detection struct {
	cmd       *cobra.Command
	detector  *pipeline.Detector
	out       *results
	threshold float64
}

func (d *detection) print(batch imageBatch) ([][]pipeline.Detection, error) {
	found, err := d.detector.Detect(d.cmd.Context(), batch.pictures, pipeline.Threshold(d.threshold))
	for i, objects := range found {
		name := batch.names[i]
		if d.out.asJSON {
			d.out.print(struct {
				indexedImage
				Objects []pipeline.Detection `json:"objects"`
			}{name, objects}, "")
			continue
		}
		for _, o := range objects {
			r := o.Box.Rect()
			d.out.print(nil, "%s\t%.4f\t%d %d %d %d\t%s",
				oneLine(o.Name), o.Score, r.Min.X, r.Min.Y, r.Max.X, r.Max.Y, oneLine(name.Image))
		}
	}
	return found, err
}

// draw prints the objects of one picture, and writes it with their boxes.
func (d *detection) draw(flags *modelFlags, paths []string, output string) error {
	if len(paths) > 1 {
		return fmt.Errorf("-o draws on one picture, and there are %d", len(paths))
	}
	if err := checkOutput(paths[0], output); err != nil {
		return err
	}
	encode, err := imageEncoder(output)
	if err != nil {
		return err
	}
	picture, err := readImage(d.cmd, paths[0])
	if err != nil {
		return err
	}
	if d.detector, err = openModel(d.cmd, flags, pipeline.OpenDetector); err != nil {
		return err
	}
	defer d.detector.Close()
	found, err := d.print(imageBatch{[]image.Image{picture}, []indexedImage{{0, paths[0]}}})
	if err = errors.Join(err, d.out.flush()); err != nil {
		return err
	}
	if err := drawObjects(picture, found[0]); err != nil {
		return err
	}
	return atomicfile.Write(output, func(w io.Writer) error { return encode(w, picture) })
}
