package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	"slices"
	"sync"

	"github.com/wick/wick/models/vlm"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// rememberedBytes is the most that the embeddings of recent images may take.
const rememberedBytes = 256 << 20

// sight turns images into embeddings, one image at a time, and remembers the latest. It loads the tower for the first.
type sight struct {
	*resources
	width int           // of an embedding
	turn  chan struct{} // holds a value while an image is decoded and encoded
	tower *vlm.Model    // belongs to whoever has the turn

	mu     sync.Mutex
	recent []seenImage // the least recently used first
}

type imageKey = [sha256.Size]byte

type seenImage struct {
	key   imageKey
	spans []*tensor.Tensor
	bytes int
}

func newSight(r *resources, width int) *sight {
	s := &sight{resources: r, width: width, turn: make(chan struct{}, 1)}
	r.life.Defer(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.recent = nil
		return nil
	})
	return s
}

// embed returns the embeddings of each span of an image's layout. They must not be changed.
func (s *sight) embed(ctx context.Context, config *vlm.Config, img image.Image) (spans []*tensor.Tensor, err error) {
	img, key := identify(img)
	if spans = s.recall(key); spans != nil {
		return spans, nil
	}
	err = s.life.Call(ctx, func(ctx context.Context) error {
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if spans = s.recall(key); spans != nil { // from a request that was ahead
			return nil
		}
		if spans, err = s.encode(ctx, config, img); err == nil {
			s.remember(key, spans)
		}
		return err
	})
	return spans, err
}

// identify returns the hash of a picture's file, if it is one, and otherwise the picture in RGB and the hash of that.
func identify(img image.Image) (image.Image, imageKey) {
	if file, ok := img.(*vision.File); ok {
		return file, file.Sum()
	}
	picture, hash := vision.RGB(img), sha256.New()
	fmt.Fprint(hash, picture.Rect.Size())
	for y := range picture.Rect.Dy() {
		hash.Write(picture.Pix[y*picture.Stride:][:4*picture.Rect.Dx()])
	}
	return picture, imageKey(hash.Sum(nil))
}

func (s *sight) encode(ctx context.Context, config *vlm.Config, img image.Image) (spans []*tensor.Tensor, err error) {
	if file, ok := img.(*vision.File); ok {
		if img, err = file.Decode(); err != nil {
			return nil, invalid("%w", err)
		}
	}
	if err := s.loadTower(ctx, config); err != nil {
		return nil, err
	}
	err = s.life.Run(func() error {
		for pixels := range s.tower.Pixels(s.device, img) {
			if ctx.Err() != nil {
				break
			}
			spans = append(spans, tensor.WithPrecision(pixels, s.options.generationPrecision(), s.tower.Forward))
		}
		return nil
	})
	return spans, cmp.Or(err, ctx.Err())
}

func (s *sight) loadTower(ctx context.Context, config *vlm.Config) error {
	if s.tower != nil {
		return nil
	}
	half, err := s.checkpoint.Vision(ctx)
	if err != nil {
		return err
	}
	weights, err := half.Weights(ctx)
	if err != nil {
		return err
	}
	return s.life.Run(func() error {
		build := func(p nn.Params) *vlm.Model { return vlm.Load(p, config, s.width) }
		if s.tower, err = nn.Load(ownedWeights{weights, s.life}, s.device, build); err != nil {
			return fmt.Errorf("%s: %w", s.checkpoint.Name(), err)
		}
		return nil
	})
}

func (s *sight) recall(key imageKey) []*tensor.Tensor {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.recent, func(seen seenImage) bool { return seen.key == key })
	if i < 0 {
		return nil
	}
	seen := s.recent[i]
	s.recent = append(slices.Delete(s.recent, i, i+1), seen)
	return seen.spans
}

func (s *sight) remember(key imageKey, spans []*tensor.Tensor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := seenImage{key: key, spans: spans}
	for _, span := range spans {
		seen.bytes += tensor.F32.Bytes(span.Len())
	}
	total, first := seen.bytes, len(s.recent)
	for ; first > 0 && total+s.recent[first-1].bytes <= rememberedBytes; first-- {
		total += s.recent[first-1].bytes
	}
	s.recent = append(slices.Delete(s.recent, 0, first), seen)
}
