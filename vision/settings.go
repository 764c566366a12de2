package vision

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/wick/wick/tensor"
)

// Settings are those that all of transformers' image processors have: how pictures are resized, and how a byte of red,
// green or blue becomes the number (byte × Scale − Mean) / Std.
type Settings struct {
	Filter    Filter
	Scale     float64
	Mean, Std [3]float64
}

// Read returns s, a model's defaults, with what its preprocessor_config.json says of resample, do_rescale,
// rescale_factor, do_normalize, image_mean and image_std.
func (s Settings) Read(configJSON []byte) (Settings, error) {
	file := struct {
		Filter    *Filter   `json:"resample"`
		Rescale   bool      `json:"do_rescale"`
		Scale     *float64  `json:"rescale_factor"`
		Normalize bool      `json:"do_normalize"`
		Mean      *channels `json:"image_mean"`
		Std       *channels `json:"image_std"`
	}{&s.Filter, true, &s.Scale, true, (*channels)(&s.Mean), (*channels)(&s.Std)}
	if err := decodeSettings(configJSON, &file); err != nil {
		return s, err
	}
	if !file.Rescale {
		s.Scale = 1
	}
	if !file.Normalize {
		s.Mean, s.Std = [3]float64{}, [3]float64{1, 1, 1}
	}
	switch {
	case s.Filter < Nearest || s.Filter > Hamming:
		return s, fmt.Errorf("resample %d is not supported, only %d to %d", s.Filter, Nearest, Hamming)
	case slices.Contains(s.Std[:], 0):
		return s, errors.New("image_std must not be zero")
	}
	return s, nil
}

func decodeSettings(configJSON []byte, into any) error {
	err := json.Unmarshal(configJSON, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return err
}

// channels is a number for each of red, green and blue, or one for all.
type channels [3]float64

func (c *channels) UnmarshalJSON(data []byte) error {
	var each [4]*float32 // The last must stay empty.
	if json.Unmarshal(data, &each[0]) == nil {
		each[1], each[2] = each[0], each[0]
	} else if json.Unmarshal(data, &each) != nil || slices.Index(each[:], nil) != len(c) {
		return errors.New("image_mean and image_std must each be a finite number, or a list of three")
	}
	*c = channels{float64(*each[0]), float64(*each[1]), float64(*each[2])}
	return nil
}

// Tensor rescales and normalises pictures of one size, such as the tiles that SubImage cuts, into F32 of the shape
// [pictures, 3, height, width]. It is a view of memory in which the channels come last, as convolutions want it.
// The pictures must be opaque, as those of this package are. It panics if there are none, or their sizes differ.
func (s Settings) Tensor(on tensor.Place, pictures ...*image.RGBA) *tensor.Tensor {
	var values [3][256]float32
	for c := range values {
		for level := range values[c] {
			values[c][level] = (float32(float64(level)*s.Scale) - float32(s.Mean[c])) / float32(s.Std[c])
		}
	}
	size := pictures[0].Rect.Size()
	pixels := make([]float32, 0, len(pictures)*size.X*size.Y*3)
	for _, picture := range pictures {
		if picture.Rect.Size() != size {
			panic(fmt.Sprintf("vision: one tensor cannot hold pictures of sizes %v and %v", size, picture.Rect.Size()))
		}
		for y := range size.Y {
			for from := row(picture, y); len(from) >= 4; from = from[4:] {
				pixels = append(pixels, values[0][from[0]], values[1][from[1]], values[2][from[2]])
			}
		}
	}
	return tensor.FromSlice(on, pixels, len(pictures), size.Y, size.X, 3).Permute(0, 3, 1, 2)
}
