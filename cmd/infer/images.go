package main

import (
	"errors"
	"fmt"
	"image"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/vision"
)

const (
	defaultImageClassifier = "google/vit-base-patch16-224"
	defaultDualEncoder     = "google/siglip-base-patch16-224"
)

const imagesHelp = `A picture is a JPEG, PNG, WebP, GIF, BMP or TIFF file, or "-" for standard input. A
folder stands for the pictures in it and below it. One that cannot be read is
reported and passed over, and the exit status is then 1.`

// imageExtensions tell the pictures in a folder, among them some that are only worth a message.
var imageExtensions = strings.Fields(".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .jxl .png .tif .tiff .webp")

func looksLikeImage(path string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(path)))
}

func addImageFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("image", nil, "a picture, or a folder of them; may be repeated")
}

// claimImages takes from the arguments those that a shell has made of --image *.jpg.
func claimImages(images, args []string) (all, rest []string) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err == nil && looksLikeImage(arg) {
			images = append(images, arg)
		} else {
			rest = append(rest, arg)
		}
	}
	return images, rest
}

// refuseWithImages fails if one of some flags, which concern only texts, is set.
func refuseWithImages(cmd *cobra.Command, flags ...string) error {
	if i := slices.IndexFunc(flags, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s is for texts, and cannot go with --image", flags[i])
	}
	return nil
}

// listImages replaces each folder with its pictures, in the order of their names. It leaves out what is hidden.
func listImages(names []string) (paths []string, err error) {
	if i := slices.Index(names, "-"); i >= 0 && slices.Contains(names[i+1:], "-") {
		return nil, errors.New(`standard input holds one picture, so name "-" only once`)
	}
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil && len(names) == 1 && name != "-" {
			return nil, err // before any model is downloaded
		}
		if err != nil || name == "-" || !info.IsDir() {
			paths = append(paths, name)
			continue
		}
		before := len(paths)
		_ = fs.WalkDir(os.DirFS(name), ".", func(path string, entry fs.DirEntry, err error) error {
			switch isHidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
			case isHidden && entry.IsDir():
				return fs.SkipDir
			case err != nil, !isHidden && looksLikeImage(path) && entry.Type()&^fs.ModeSymlink == 0:
				paths = append(paths, filepath.Join(name, path)) // Reading it reports the error.
			}
			return nil
		})
		if len(paths) == before {
			return nil, fmt.Errorf("the folder %s has no pictures", name)
		}
	}
	return paths, nil
}

func readImage(cmd *cobra.Command, path string) (*image.RGBA, error) {
	if path != "-" {
		return vision.ReadFile(path)
	}
	if isTerminal(cmd.InOrStdin()) {
		return nil, errors.New("standard input is a terminal; pipe a picture in, or name its file")
	}
	picture, err := vision.Decode(cmd.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	return picture, nil
}
