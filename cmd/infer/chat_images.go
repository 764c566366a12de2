package main

import (
	"errors"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/vision"
)

const defaultSeeingModel = "HuggingFaceTB/SmolVLM-256M-Instruct"

func (f *generatorFlags) addProjectorFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.projector, "mmproj", "",
		"the `FILE` with which a GGUF model sees images (default: the one beside it)")
}

// readChatImages reads the pictures of a message. Files wait undecoded, so that too many are refused before they fill
// memory.
func readChatImages(cmd *cobra.Command, names ...string) (images []image.Image, err error) {
	paths, err := listImages(names)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		picture := undecoded(path)
		if picture == nil { // This says what is wrong, and reads pipes too.
			if picture, err = readImage(cmd, path); err != nil {
				return nil, err
			}
		}
		images = append(images, picture)
	}
	return images, nil
}

// undecoded returns nil for anything but an ordinary file with a sound header.
func undecoded(path string) image.Image {
	const largest = 64 << 20
	if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	data, err := os.ReadFile(path)
	file, wrong := vision.NewFile(data)
	if err != nil || wrong != nil {
		return nil
	}
	return file
}

// attach keeps a picture for the user's next turn. At a terminal, a failure does not end the conversation.
func (c *conversation) attach(typed string) error {
	images, err := c.readTyped(typed)
	switch c.images = append(c.images, images...); {
	case !c.interactive:
		return err
	case err != nil:
		c.cmd.PrintErrf("[%v]\n", err)
	default:
		c.cmd.PrintErrln("[attached to your next message]")
	}
	return nil
}

func (c *conversation) readTyped(typed string) ([]image.Image, error) {
	path := typedPath(typed)
	if path == "" || path == "-" {
		return nil, errors.New("/image needs the name of a file")
	}
	if err := c.generator.CheckVision(c.cmd.Context()); err != nil {
		return nil, err
	}
	return readChatImages(c.cmd, path)
}

var escaped = regexp.MustCompile(`\\([^\w.])`)

// typedPath undoes the quoting that a terminal gives a dropped file, and expands a tilde, as no shell has.
func typedPath(typed string) string {
	if _, err := os.Stat(typed); err == nil {
		return typed
	}
	if last := len(typed) - 1; last > 0 && typed[0] == typed[last] && strings.ContainsAny(typed[:1], `'"`) {
		typed = strings.ReplaceAll(typed[1:last], `'\''`, "'")
	} else {
		typed = escaped.ReplaceAllString(typed, "$1")
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(typed, "~/") {
		return filepath.Join(home, typed[2:])
	}
	return typed
}
