package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/wick/wick/pipeline"
)

// statusClientGone is nginx's status for a client that has hung up. It appears only in logs and metrics.
const statusClientGone = 499

// apiError is an error in OpenAI's shape.
type apiError struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    string  `json:"code"`
	status  int
}

func (e *apiError) Error() string { return e.Message }

func failure(status int, code, format string, args ...any) *apiError {
	e := &apiError{Message: fmt.Sprintf(format, args...), Type: "invalid_request_error", Code: code, status: status}
	if status == http.StatusTooManyRequests {
		e.Type = "rate_limit_error"
	} else if status >= http.StatusInternalServerError {
		e.Type = "server_error"
	}
	return e
}

// badParam says what is wrong with a parameter, in words that follow its name.
func badParam(param, format string, args ...any) *apiError {
	e := failure(http.StatusBadRequest, "invalid_value", "%s %s", param, fmt.Sprintf(format, args...))
	e.Param = &param
	return e
}

// unsupported refuses a parameter that would change the answer, rather than answer as if it were not there.
func unsupported(param, wayOut string) *apiError {
	e := badParam(fmt.Sprintf("%.100s", param), "is not supported; %s", wayOut)
	e.Code = "unsupported_parameter"
	return e
}

// describe turns any error into what the client is told.
func describe(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	switch {
	case errors.Is(err, pipeline.ErrTooLong), errors.Is(err, pipeline.ErrCacheBudget):
		return failure(http.StatusBadRequest, "context_length_exceeded", "%v", err)
	case errors.Is(err, pipeline.ErrNoChatTemplate):
		return failure(http.StatusBadRequest, "invalid_value", "%v; use /v1/completions, or start the server with --chat-template", err)
	case errors.Is(err, pipeline.ErrInvalidInput):
		return failure(http.StatusBadRequest, "invalid_value", "%v", err)
	case errors.Is(err, pipeline.ErrBusy):
		return failure(http.StatusTooManyRequests, "queue_full", "%v", err)
	case errors.Is(err, pipeline.ErrClosed):
		return failure(http.StatusServiceUnavailable, "shutting_down", "the server is shutting down; try again")
	case errors.Is(err, context.DeadlineExceeded):
		return failure(http.StatusGatewayTimeout, "timeout", "the request took longer than the server's --timeout; ask for less")
	case errors.Is(err, context.Canceled):
		return failure(statusClientGone, "client_gone", "the client has gone")
	}
	return failure(http.StatusInternalServerError, "internal_error", "the request failed; the server's log says why")
}
