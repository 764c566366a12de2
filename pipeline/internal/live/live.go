// Package live paces a recognizer by sound that is still being made.
//
// The sound is read on a goroutine of its own, and each pass takes all that came during the pass before. So a slow
// machine makes fewer and longer steps, instead of falling behind.
package live

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/wick/wick/audio"
)

const (
	leastStep = 500 * time.Millisecond // of new sound; less would seldom add a word
	lull      = 2 * time.Second        // without that much, after which the source counts as paused
	backlog   = 30 * time.Second       // of sound that is kept waiting, after which the source is
)

// ErrStop is for a [Listener] whose text nobody wants any more. [Run] then returns nil.
var ErrStop = errors.New("stop listening")

// A Listener writes down sound piece by piece.
type Listener interface {
	// Room returns how many samples Hear can take, which is at least one.
	Room() int
	// Hear takes the next samples. With flush, no more are expected for now, so no text may be held back.
	Hear(ctx context.Context, samples []float32, flush bool) error
}

// Run passes sound to l as it comes. It does not wait for a Read that is in progress when it returns.
func Run(ctx context.Context, sound audio.Stream, l Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q := newQueue(sound.SampleRate())
	go q.fill(ctx, sound)

	var samples []float32
	for flushed := true; ; {
		quiet, err := q.wait(ctx)
		if err != nil {
			return err
		}
		var end error
		samples, end = q.take(samples[:0], l.Room())
		if len(samples) > 0 || !flushed {
			flushed = quiet || end != nil
			err = l.Hear(ctx, samples, flushed)
		}
		switch {
		case errors.Is(err, ErrStop), err == nil && errors.Is(end, io.EOF):
			return nil
		case err != nil:
			return err
		case end != nil:
			return end
		}
	}
}

// A queue holds the sound that has come and has not been heard.
type queue struct {
	least, most    int
	added, removed chan struct{}

	mu      sync.Mutex
	samples []float32
	err     error // that follows them
}

func newQueue(sampleRate int) *queue {
	inSamples := func(d time.Duration) int { return int(d.Seconds() * float64(sampleRate)) }
	return &queue{
		least: inSamples(leastStep), most: inSamples(backlog),
		added: make(chan struct{}, 1), removed: make(chan struct{}, 1),
	}
}

func (q *queue) fill(ctx context.Context, sound audio.Stream) {
	block := make([]float32, q.least)
	for ctx.Err() == nil {
		n, err := sound.Read(block)
		q.mu.Lock()
		q.samples, q.err = append(q.samples, block[:n]...), err
		q.mu.Unlock()
		if signal(q.added); err != nil {
			return
		}
		for q.holds(q.most) && ctx.Err() == nil {
			select {
			case <-q.removed:
			case <-ctx.Done():
			}
		}
	}
}

// holds reports whether n samples are waiting, or the last.
func (q *queue) holds(n int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.samples) >= n || q.err != nil
}

// wait returns once there is enough for a step, or else, after a lull, true.
func (q *queue) wait(ctx context.Context) (quiet bool, err error) {
	timeout := time.After(lull)
	for !q.holds(q.least) {
		select {
		case <-q.added:
		case <-timeout:
			return true, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return false, ctx.Err()
}

// take moves up to limit samples to the end of a slice. With the last, it returns the sound's error.
func (q *queue) take(to []float32, limit int) ([]float32, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.samples), limit)
	to = append(to, q.samples[:n]...)
	q.samples = append(q.samples[:0], q.samples[n:]...)
	if signal(q.removed); len(q.samples) > 0 {
		return to, nil
	}
	return to, q.err
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
