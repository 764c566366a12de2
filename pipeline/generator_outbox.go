package pipeline

import (
	"context"
	"sync"
)

// maxBacklog is roughly how many bytes of pieces may wait for a reader before its answers pause.
const maxBacklog = 4 << 20

// An outbox carries the pieces of a request's answers from the scheduler, which must never wait, to their reader.
type outbox struct {
	ready chan struct{}

	mu      sync.Mutex
	pieces  []Piece
	backlog int           // their bytes
	taken   chan struct{} // closed when the reader takes them; nil unless an answer is waiting for that
	open    int           // answers that have not ended
	err     error         // the first
}

func newOutbox(answers int) *outbox { return &outbox{ready: make(chan struct{}, 1), open: answers} }

// post hands the reader a piece, or else an error.
func (o *outbox) post(piece Piece, err error) {
	const pieceBytes, tokenBytes = 128, 16
	o.mu.Lock()
	switch {
	case o.err != nil:
	case err != nil:
		o.err = err
	default:
		o.pieces = append(o.pieces, piece)
		o.backlog += pieceBytes + tokenBytes*len(piece.Top)
		if piece.Finish != nil {
			o.open--
		}
	}
	o.mu.Unlock()
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// full returns nil if there is room for more pieces, and otherwise a channel that is closed once there is.
func (o *outbox) full() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.backlog > maxBacklog && o.taken == nil {
		o.taken = make(chan struct{})
	}
	return o.taken
}

func (o *outbox) take() (pieces []Piece, ended bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.taken != nil {
		close(o.taken)
	}
	pieces = o.pieces
	o.pieces, o.backlog, o.taken = nil, 0, nil
	return pieces, o.open == 0 || o.err != nil, o.err
}

// drain delivers the pieces as they come, until they end or deliver wants no more.
func (o *outbox) drain(ctx context.Context, deliver func(Piece) bool) error {
	for {
		select {
		case <-o.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		pieces, ended, err := o.take()
		for _, piece := range pieces {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if !deliver(piece) {
				return nil
			}
		}
		if ended {
			return err
		}
	}
}
