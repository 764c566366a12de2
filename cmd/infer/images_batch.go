package main

import (
	"errors"
	"fmt"
	"image"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/pipeline"
)

// An imageTask is a pipeline's Embedder, ImageClassifier or Detector.
type imageTask interface {
	pipeline.Task
	Fit(image.Image) (image.Image, error)
}

// indexedImage says which picture a JSON result belongs to.
type indexedImage struct {
	Index int    `json:"index"`
	Image string `json:"image"`
}

// imageAsText also has the name where a script that was written for texts looks for the input.
type imageAsText struct {
	indexedImage
	Text string `json:"text"`
}

func (i indexedImage) asText() imageAsText { return imageAsText{i, i.Image} }

var errUnreadImages = errors.New("pictures could not be read")

// An imageBatch is pictures that are ready for a model, and their names.
type imageBatch struct {
	pictures []image.Image
	names    []indexedImage
}

// eachImageBatch reads pictures, size at a time and on all threads, and calls handle with those that can be read. Each
// is shrunk at once, so that only a few are whole at any time.
func eachImageBatch(cmd *cobra.Command, task imageTask, paths []string, size int, out *results,
	handle func(imageBatch) error,
) error {
	bar, failed := newProgress(cmd), 0
	defer bar.clear()
	for first := 0; first < len(paths); first += size {
		bar.count("pictures", first, len(paths))
		pictures, errs := fitImages(cmd, task, paths[first:min(first+size, len(paths))])
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		var batch imageBatch
		for i, err := range errs {
			switch {
			case err == nil:
				batch.pictures = append(batch.pictures, pictures[i])
				batch.names = append(batch.names, indexedImage{first + i, paths[first+i]})
			case len(paths) == 1:
				return err
			default:
				failed++
				bar.clear()
				cmd.PrintErrln("infer:", oneLine(err.Error()))
			}
		}
		if err := handle(batch); err != nil {
			return err
		}
		if isTerminal(cmd.OutOrStdout()) {
			bar.clear()
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d %w", failed, len(paths), errUnreadImages)
	}
	return nil
}

// imageBatchSize keeps a device busy.
func imageBatchSize(task pipeline.Task) int {
	if dev := task.Device(); dev.IsCPU() {
		return max(16, 2*dev.Threads())
	}
	return 64
}

func fitImages(cmd *cobra.Command, task imageTask, paths []string) ([]image.Image, []error) {
	const mostAtOnce = 8 // since each may take a gigabyte
	pictures, errs := make([]image.Image, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	if dev := task.Device(); dev.IsCPU() {
		group.SetLimit(min(dev.Threads(), mostAtOnce))
	}
	for i, path := range paths {
		group.Go(func() error {
			var whole *image.RGBA
			if whole, errs[i] = readImage(cmd, path); errs[i] != nil {
				return nil
			}
			if pictures[i], errs[i] = task.Fit(whole); errs[i] != nil {
				errs[i] = fmt.Errorf("%s: %w", path, errs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // Each picture has its own error.
	return pictures, errs
}
