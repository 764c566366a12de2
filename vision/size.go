package vision

import (
	"encoding/json"
	"fmt"
	"image"
	"math"
)

// maxEdge lies far above any model's input, and keeps a damaged file from exhausting memory.
const maxEdge = 1 << 13

// A sizeRule is a size in preprocessor_config.json. One of the pairs is set, or Shortest alone.
type sizeRule struct {
	Height    int `json:"height"`
	Width     int `json:"width"`
	Shortest  int `json:"shortest_edge"`
	Longest   int `json:"longest_edge"`
	MaxHeight int `json:"max_height"`
	MaxWidth  int `json:"max_width"`
}

func square(edge int) sizeRule { return sizeRule{Height: edge, Width: edge} }

// read replaces the rule with a file's, if that has one. Older files have a pair or a bare number, which is made a rule
// by ofNumber.
func (r *sizeRule) read(key string, value json.RawMessage, ofNumber func(int) sizeRule) error {
	if len(value) == 0 || string(value) == "null" {
		return nil
	}
	var number int
	var pair []int
	switch *r = (sizeRule{}); {
	case json.Unmarshal(value, &number) == nil:
		*r = ofNumber(number)
	case json.Unmarshal(value, &pair) == nil && len(pair) == 2:
		r.Height, r.Width = pair[0], pair[1]
	case json.Unmarshal(value, r) != nil:
		*r = sizeRule{}
	}
	least := min(r.Height, r.Width, r.Shortest, r.Longest, r.MaxHeight, r.MaxWidth)
	most := max(r.Height, r.Width, r.Shortest, r.Longest, r.MaxHeight, r.MaxWidth)
	if least < 0 || most > maxEdge || r.Shortest == 0 && r.Height*r.Width == 0 && r.MaxHeight*r.MaxWidth == 0 {
		return fmt.Errorf("%s must have a height and a width, a max_height and a max_width, or a shortest_edge, "+
			"from 1 to %d, not %.80s", key, maxEdge, value)
	}
	return nil
}

// apply returns the size that a picture is given. The rounding is transformers'.
func (r sizeRule) apply(from image.Point) image.Point {
	width, height := float64(from.X), float64(from.Y)
	switch {
	case r.Shortest > 0 && from.X > from.Y:
		short, long := r.edges(height, width)
		return image.Pt(long, short)
	case r.Shortest > 0:
		return image.Pt(r.edges(width, height))
	case r.MaxHeight > 0 && r.MaxWidth > 0:
		scale := min(float64(r.MaxHeight)/height, float64(r.MaxWidth)/width)
		return image.Pt(max(int(width*scale), 1), max(int(height*scale), 1))
	}
	return image.Pt(r.Width, r.Height)
}

// edges scales a picture's short edge to Shortest, or less if the long one would pass Longest.
func (r sizeRule) edges(short, long float64) (int, int) {
	target := float64(r.Shortest)
	if r.Longest > 0 && long/short*target > float64(r.Longest) {
		target = float64(r.Longest) * short / long
	}
	rounded := math.RoundToEven(target)
	if rounded == short {
		return int(short), int(long)
	}
	return max(int(rounded), 1), max(int(target*long/short), 1)
}
