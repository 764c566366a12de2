package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A Response writes one body, or a stream of server-sent events. A stream's status is sent with its first event, so
// that whatever fails before that is an ordinary error.
type Response struct {
	writer    http.ResponseWriter
	control   *http.ResponseController
	patience  time.Duration // with a client that does not read
	release   func()        // gives back what the request holds of the body budget; or nil
	started   bool
	streaming bool
}

// NewResponse returns a response that must be ended with [Response.End].
func NewResponse(w http.ResponseWriter, patience time.Duration) *Response {
	return &Response{writer: w, control: http.NewResponseController(w), patience: patience}
}

// Header returns the headers, which may be changed until something is sent.
func (r *Response) Header() http.Header { return r.writer.Header() }

// Streaming reports whether an event has been sent.
func (r *Response) Streaming() bool { return r.streaming }

// awaitClient bounds writes until done is called. Under HTTP/2, a deadline that passed between them would end
// the stream.
func (r *Response) awaitClient() (done func()) {
	_ = r.control.SetWriteDeadline(time.Now().Add(r.patience)) // On a closed connection, the write fails too.
	return func() { _ = r.control.SetWriteDeadline(time.Time{}) }
}

// Send writes a part of the body. The status and type of the first part count.
func (r *Response) Send(status int, contentType string, data []byte) error {
	defer r.awaitClient()()
	if !r.started {
		r.started = true
		r.Header().Set("Content-Type", contentType)
		r.Header().Set("X-Content-Type-Options", "nosniff")
		r.writer.WriteHeader(status)
	}
	_, err := r.writer.Write(data)
	if err == nil && r.streaming {
		err = r.control.Flush()
	}
	if err != nil && !errors.Is(err, http.ErrNotSupported) { // A user's middleware may be unable to flush.
		return fmt.Errorf("%w: %w", context.Canceled, err)
	}
	return nil
}

// JSON writes a whole body.
func (r *Response) JSON(value any) error { return r.JSONWithStatus(http.StatusOK, value) }

// JSONWithStatus is JSON with another status than 200.
func (r *Response) JSONWithStatus(status int, value any) error {
	line, err := EncodeLine(value)
	if err != nil {
		return err
	}
	return r.Send(status, "application/json", line)
}

// Event sends an event whose data is a value in JSON.
func (r *Response) Event(value any) error {
	line, err := EncodeLine(value)
	if err != nil {
		return err
	}
	return r.Data(line)
}

// Data sends an event whose data is one line, with its newline.
func (r *Response) Data(line []byte) error {
	if !r.streaming {
		r.streaming = true
		r.Header().Set("Cache-Control", "no-cache")
		r.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	return r.Send(http.StatusOK, "text/event-stream", slices.Concat([]byte("data: "), line, []byte("\n")))
}

// End reports the error, if there is one, in whatever way is left. If that fails too, there is nobody to tell.
func (r *Response) End(p *Protocol, e *Error) {
	if r.release != nil {
		r.release()
	}
	if e != nil && (r.streaming || !r.started) {
		if e.Status == http.StatusTooManyRequests || e.Status == http.StatusServiceUnavailable {
			r.Header().Set("Retry-After", "1")
		}
		_ = p.Fail(r, e)
	}
	r.awaitClient() // for what net/http has buffered
}

// EncodeLine returns a value in JSON, with a newline.
func EncodeLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
