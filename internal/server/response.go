package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// object is a JSON object of a response.
type object = map[string]any

// response writes one body, or a stream of server-sent events. A stream's status is sent with its first event, so
// that whatever fails before that is an ordinary error.
type response struct {
	writer    http.ResponseWriter
	patience  time.Duration // with a client that does not read
	release   func()        // gives back what the request holds of the body budget; or nil
	started   bool
	streaming bool
}

func (r *response) send(status int, contentType string, data []byte) error {
	control := http.NewResponseController(r.writer)
	_ = control.SetWriteDeadline(time.Now().Add(r.patience)) // On a closed connection, the write fails too.
	if !r.started {
		r.started = true
		r.writer.Header().Set("Content-Type", contentType)
		r.writer.Header().Set("X-Content-Type-Options", "nosniff")
		r.writer.WriteHeader(status)
	}
	_, err := r.writer.Write(data)
	if err == nil && r.streaming {
		err = control.Flush()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", context.Canceled, err)
	}
	return nil
}

func (r *response) json(value any) error { return r.jsonWithStatus(http.StatusOK, value) }

func (r *response) jsonWithStatus(status int, value any) error {
	line, err := encodeLine(value)
	if err != nil {
		return err
	}
	return r.send(status, "application/json", line)
}

func (r *response) event(value any) error {
	line, err := encodeLine(value)
	if err != nil {
		return err
	}
	return r.data(line)
}

func (r *response) endEvents() error { return r.data([]byte("[DONE]\n")) }

func (r *response) data(line []byte) error {
	if !r.streaming {
		r.streaming = true
		r.writer.Header().Set("Cache-Control", "no-cache")
		r.writer.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	return r.send(http.StatusOK, "text/event-stream", slices.Concat([]byte("data: "), line, []byte("\n")))
}

// fail reports an error in whatever way is left. If that fails too, there is nobody to tell.
func (r *response) fail(e *apiError) {
	if e.status == http.StatusTooManyRequests || e.status == http.StatusServiceUnavailable {
		r.writer.Header().Set("Retry-After", "1")
	}
	if r.streaming {
		_ = r.event(object{"error": e})
	} else if !r.started {
		_ = r.jsonWithStatus(e.status, object{"error": e})
	}
}

func encodeLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
