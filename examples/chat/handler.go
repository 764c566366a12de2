package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/wick/wick/pipeline"
)

const maxRequestBytes = 1 << 20

type request struct {
	Messages    []pipeline.Message `json:"messages"`
	MaxTokens   *int               `json:"max_tokens"`
	Temperature *float64           `json:"temperature"`
}

// handler answers conversations. Each request has a goroutine of its own, and the generator batches them.
func handler(g *pipeline.Generator) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /chat", func(w http.ResponseWriter, r *http.Request) {
		req, status, err := readRequest(w, r)
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		// The status waits for the first piece, because that is when a request is refused. The context ends when
		// the client hangs up, and the work with it.
		started := false
		for piece, err := range g.Chat(r.Context(), req.Messages, req.options()...) {
			switch {
			case err != nil && !started:
				http.Error(w, err.Error(), statusOf(err))
				return
			case err != nil:
				send(w, "error", map[string]any{"error": err.Error()})
				return
			case !started:
				started = true
				w.Header().Set("Content-Type", "text/event-stream")
				w.Header().Set("Cache-Control", "no-store")
			}
			if piece.Text != "" {
				send(w, "text", map[string]any{"text": piece.Text})
			}
			if piece.Finish != nil {
				send(w, "done", map[string]any{"reason": piece.Finish.Reason, "tokens": piece.Finish.AnswerTokens})
			}
		}
	})
	return mux
}

func readRequest(w http.ResponseWriter, r *http.Request) (req request, status int, err error) {
	// A page of another site cannot send this type without our leave.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return req, http.StatusUnsupportedMediaType, errors.New("send the header Content-Type: application/json")
	}
	// The server notices a hang-up only once the body has been read to its end.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return req, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over %d bytes; shorten the conversation", maxRequestBytes)
	}
	if err == nil {
		err = json.Unmarshal(body, &req)
	}
	if err != nil {
		return req, http.StatusBadRequest, fmt.Errorf(`%w; send {"messages": [{"role": "user", "content": "Hello"}]}`, err)
	}
	return req, http.StatusOK, nil
}

func (r request) options() (opts []pipeline.GenerateOption) {
	if r.MaxTokens != nil {
		opts = append(opts, pipeline.MaxTokens(*r.MaxTokens))
	}
	if r.Temperature != nil {
		opts = append(opts, pipeline.Temperature(*r.Temperature))
	}
	return opts
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, pipeline.ErrTooLong), errors.Is(err, pipeline.ErrCacheBudget):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, pipeline.ErrInvalidInput):
		return http.StatusBadRequest
	case errors.Is(err, pipeline.ErrBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, pipeline.ErrClosed):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// send writes one event. As JSON its data is a single line, so no text of the model's can end the event or forge
// another. A write that fails ends the request's context, so its error needs no handling here.
func send(w http.ResponseWriter, event string, data map[string]any) {
	fmt.Fprintf(w, "event: %s\ndata: ", event)
	_ = json.NewEncoder(w).Encode(data)
	fmt.Fprint(w, "\n")
	_ = http.NewResponseController(w).Flush()
}
