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

// Object is a JSON object of a response.
type Object = map[string]any

// A Response writes one body, or a stream of events or lines. A stream's status is sent with the first of them, so
// that whatever fails before that is an ordinary error.
type Response struct {
	writer   http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration // with a client that does not read
	release  func()        // gives back what the request holds of the body budget; or nil
	events   int
	started  bool
}

// NewResponse returns a response that must be ended with [Response.End].
func NewResponse(w http.ResponseWriter, patience time.Duration) *Response {
	return &Response{writer: w, control: http.NewResponseController(w), patience: patience}
}

// Header returns the headers, which may be changed until something is sent.
func (r *Response) Header() http.Header { return r.writer.Header() }

// Streaming reports whether an event has been sent.
func (r *Response) Streaming() bool { return r.events > 0 }

// Events returns how many events have been sent.
func (r *Response) Events() int { return r.events }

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
	if err == nil && r.Streaming() {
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
func (r *Response) Event(value any) error { return r.NamedEvent("", value) }

// NamedEvent is Event for a protocol whose events have names.
func (r *Response) NamedEvent(name string, value any) error {
	line, err := EncodeLine(value)
	if err != nil {
		return err
	}
	if name != "" {
		name = "event: " + name + "\n"
	}
	return r.stream("text/event-stream", fmt.Appendf(nil, "%sdata: %s\n", name, line))
}

// Data sends an event whose data is a word.
func (r *Response) Data(word string) error {
	return r.stream("text/event-stream", []byte("data: "+word+"\n\n"))
}

// Line sends a value in a stream of JSON lines.
func (r *Response) Line(value any) error {
	line, err := EncodeLine(value)
	if err != nil {
		return err
	}
	return r.stream("application/x-ndjson", line)
}

func (r *Response) stream(contentType string, data []byte) error {
	if r.events++; r.events == 1 {
		r.Header().Set("Cache-Control", "no-cache")
		r.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	return r.Send(http.StatusOK, contentType, data)
}

// WithList writes an object that has a list under a key, beside its other fields. It encodes an item at a time, because
// the text of a vector is several times its size and a client may be slow to take it.
func WithList[Item any](out *Response, key string, items []Item, others Object) error {
	rest, err := EncodeLine(others)
	if err != nil {
		return err
	}
	pending := fmt.Appendf(nil, "{%q:[", key)
	for i, item := range items {
		line, err := EncodeLine(item)
		if err != nil {
			return err
		}
		if i > 0 {
			pending = append(pending, ',')
		}
		if pending = append(pending, bytes.TrimSpace(line)...); len(pending) >= 1<<20 {
			if err := out.Send(http.StatusOK, "application/json", pending); err != nil {
				return err
			}
			pending = pending[:0]
		}
	}
	return out.Send(http.StatusOK, "application/json", slices.Concat(pending, []byte("],"), rest[1:]))
}

// End reports the error, if there is one, in whatever way is left. If that fails too, there is nobody to tell.
func (r *Response) End(p *Protocol, e *Error) {
	if r.release != nil {
		r.release()
	}
	if e != nil && (r.Streaming() || !r.started) {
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
