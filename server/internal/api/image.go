package api

import (
	"context"
	"encoding/base64"
	"image"
	"strings"
	"time"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/vision"
)

// IsImageURL reports whether a text is the data URL of a picture.
func IsImageURL(text string) bool {
	const start = "data:image/"
	return len(text) > len(start) && strings.EqualFold(text[:len(start)], start)
}

// ImageFile returns the picture that a parameter gives as a data URL or in bare base64. It fetches nothing, and checks
// only the file's header.
func ImageFile(ctx context.Context, param, source string) (file *vision.File, err error) {
	if header, data, found := strings.Cut(source, ","); found && strings.HasPrefix(strings.ToLower(header), "data:") &&
		strings.HasSuffix(strings.ToLower(header), ";base64") {
		source = data
	} else if source == "" || strings.ContainsAny(source, ":.") {
		return nil, BadParam(param, "must be a data URL, data:image/png;base64,...; this server fetches nothing")
	}
	err = fair.Preparation.Run(ctx, fair.TimeFor(len(source))/10, func(context.Context) error {
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(source, "=\r\n"))
		if err != nil {
			return BadParam(param, "is not base64: %v", err)
		}
		if file, err = vision.NewFile(data); err != nil {
			return BadParam(param, "cannot be read: %v", err)
		}
		return nil
	})
	return file, err
}

// DecodeImage decodes an [ImageFile], and returns what shrink makes of it. Requests take turns, so that few pictures
// are whole at once.
func DecodeImage(ctx context.Context, param, source string, shrink func(image.Image) (image.Image, error),
) (picture image.Image, err error) {
	file, err := ImageFile(ctx, param, source)
	if err != nil {
		return nil, err
	}
	const usualTime = 10 * time.Millisecond
	err = fair.Preparation.Run(ctx, usualTime, func(context.Context) error {
		if picture, err = file.Decode(); err == nil {
			picture, err = shrink(picture)
		}
		if err != nil {
			return BadParam(param, "cannot be read: %v", err)
		}
		return nil
	})
	return picture, err
}
