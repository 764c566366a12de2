package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// Bodies reads the bodies of all requests, within limits on each and on their sum.
type Bodies struct {
	maxJSON, maxForm int64

	// Two budgets, so that a request that holds bytes never waits for more from the same.
	arriving, arrived *budget
}

// NewBodies takes the most bytes in a JSON request, in a form, and in all requests together.
func NewBodies(maxJSON, maxForm, total int64) *Bodies {
	return &Bodies{maxJSON, maxForm, newBudget(total / 2), newBudget(total / 2)}
}

// Held returns the bytes that count against each half of the budget.
func (b *Bodies) Held() (arriving, arrived int64) { return b.arriving.inUse(), b.arrived.inUse() }

// read reads to the end, which is also what lets net/http notice a client that hangs up later. Until it has been
// answered, the request holds the bytes of the budget that memory estimates for its body.
func (b *Bodies) read(out *Response, r *http.Request, limit int64, memory func(body []byte) int) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	var body bytes.Buffer
	source := http.MaxBytesReader(out.writer, r.Body, limit)
	if err := receive(out, &body, io.LimitReader(source, smallBody+1)); err != nil {
		return nil, err
	}
	if body.Len() > smallBody {
		size := r.ContentLength
		if size < 0 {
			size = limit
		}
		release, err := b.arriving.claim(r.Context(), size)
		if err != nil {
			return nil, err
		}
		defer release()
		body.Grow(max(0, int(r.ContentLength)-body.Len()) + bytes.MinRead)
		if err := receive(out, &body, source); err != nil {
			return nil, err
		}
	}
	release, err := b.arrived.claim(r.Context(), int64(memory(body.Bytes())))
	out.release = release
	return body.Bytes(), err
}

func receive(out *Response, body *bytes.Buffer, source io.Reader) error {
	// The client's time starts now, since its request may have waited. A failure shows in the read.
	_ = out.control.SetReadDeadline(time.Now().Add(out.patience))
	defer out.awaitClient()() // Reading may write "100 Continue".
	_, err := body.ReadFrom(source)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(over.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Failure(http.StatusRequestTimeout, "timeout",
			"the request took longer to arrive than the server's --client-timeout")
	}
	if err != nil {
		return Failure(http.StatusBadRequest, "invalid_body", "the request was cut off: %v", err)
	}
	return nil
}

func tooLarge(limit int64) error {
	return Failure(http.StatusRequestEntityTooLarge, "request_too_large",
		"the request is larger than the server's limit of %d bytes, which --max-body sets, or --max-upload for sound",
		limit)
}
