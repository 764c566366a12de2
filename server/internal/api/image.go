package api

import (
	"bytes"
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

// DecodeImage decodes the picture that a parameter gives as a data URL or in bare base64, and returns what shrink makes
// of it. It fetches nothing. Requests take turns, so that few pictures are whole at once.
func DecodeImage(ctx context.Context, param, source string, shrink func(image.Image) (image.Image, error),
) (picture image.Image, err error) {
	if header, data, found := strings.Cut(source, ","); found && strings.HasPrefix(strings.ToLower(header), "data:") &&
		strings.HasSuffix(strings.ToLower(header), ";base64") {
		source = data
	} else if strings.ContainsAny(source, ":.") {
		return nil, BadParam(param, "must be a data URL, data:image/png;base64,...; this server fetches nothing")
	}
	const usualTime = 10 * time.Millisecond
	err = fair.Preparation.Run(ctx, usualTime, func(context.Context) error {
		file, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(source, "=\r\n"))
		if err != nil {
			return BadParam(param, "is not base64: %v", err)
		}
		if picture, err = vision.Decode(bytes.NewReader(file)); err == nil {
			picture, err = shrink(picture)
		}
		if err != nil {
			return BadParam(param, "cannot be read: %v", err)
		}
		return nil
	})
	return picture, err
}
