package main

import (
	"cmp"
	"context"
	"image"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/vision"
)

// extensions include HEIC and AVIF, for which package vision says how to convert them.
var extensions = strings.Fields(".avif .bmp .gif .heic .jpeg .jpg .png .tif .tiff .webp")

func findPictures(folder string) (paths []string, err error) {
	if _, err := os.ReadDir(folder); err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch isHidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
		case err != nil:
			log.Print(oneLine("skipped: " + err.Error()))
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case !isHidden && entry.Type().IsRegular() && slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			paths = append(paths, filepath.Join(folder, path))
		}
		return nil
	})
	return paths, err
}

type photo struct {
	path   string
	vector []float32 // of unit length
}

type album []photo

// newAlbum embeds pictures a batch at a time. Each is shrunk as soon as it is read, so only one is ever whole.
func newAlbum(ctx context.Context, e *pipeline.Embedder, paths []string) (photos album, err error) {
	for batch := range slices.Chunk(paths, 32) {
		var read []string
		var pictures []image.Image
		for _, path := range batch {
			picture, err := readSmall(e, path)
			if err != nil {
				log.Print(oneLine("skipped: " + err.Error()))
				continue
			}
			read, pictures = append(read, path), append(pictures, picture)
		}
		embeddings, err := e.EmbedImages(ctx, pictures, pipeline.Normalize())
		if err != nil {
			return nil, err
		}
		for i, path := range read {
			photos = append(photos, photo{path, embeddings[i].Vector})
		}
	}
	return photos, nil
}

func readSmall(e *pipeline.Embedder, path string) (image.Image, error) {
	whole, err := vision.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return e.Fit(whole)
}

type hit struct {
	path   string
	cosine float32
}

// search returns the n photos that lie nearest to a unit vector.
func (a album) search(query []float32, n int) []hit {
	hits := make([]hit, len(a))
	for i, p := range a {
		hits[i].path = p.path
		for j, element := range p.vector {
			hits[i].cosine += element * query[j]
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.cosine, a.cosine) })
	return hits[:min(n, len(hits))]
}
