package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// readBody reads to the end, which is also what lets net/http notice a client that hangs up later. Until it has been
// answered, the request holds the bytes of the budget that memory estimates for its body.
func (s *Server) readBody(out *response, r *http.Request, limit int64, memory func(body []byte) int) ([]byte, error) {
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
		release, err := s.arriving.claim(r.Context(), size)
		if err != nil {
			return nil, err
		}
		defer release()
		body.Grow(max(0, int(r.ContentLength)-body.Len()) + bytes.MinRead)
		if err := receive(out, &body, source); err != nil {
			return nil, err
		}
	}
	release, err := s.arrived.claim(r.Context(), int64(memory(body.Bytes())))
	out.release = release
	return body.Bytes(), err
}

func receive(out *response, body *bytes.Buffer, source io.Reader) error {
	// The client's time starts now, since its request may have waited. A failure shows in the read.
	control, deadline := http.NewResponseController(out.writer), time.Now().Add(out.patience)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // Reading may write "100 Continue".
	_, err := body.ReadFrom(source)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(over.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return failure(http.StatusRequestTimeout, "timeout",
			"the request took longer to arrive than the server's --client-timeout")
	}
	if err != nil {
		return failure(http.StatusBadRequest, "invalid_body", "the request was cut off: %v", err)
	}
	return nil
}

func tooLarge(limit int64) error {
	return failure(http.StatusRequestEntityTooLarge, "request_too_large",
		"the request is larger than the server's limit of %d bytes", limit)
}
