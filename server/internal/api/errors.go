package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
)

// statusClientGone is nginx's status for a client that has hung up. It appears only in logs and metrics.
const statusClientGone = 499

// An Error is what a client is told, in whichever shape its protocol has.
type Error struct {
	Status  int
	Code    string
	Param   string // the parameter at fault, if any
	Message string
}

func (e *Error) Error() string { return e.Message }

// Failure returns an error that lies in no one parameter.
func Failure(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadParam says what is wrong with a parameter, in words that follow its name.
func BadParam(param, format string, args ...any) *Error {
	e := Failure(http.StatusBadRequest, "invalid_value", "%s %s", param, fmt.Sprintf(format, args...))
	e.Param = param
	return e
}

// Unsupported refuses a parameter that would change the answer, rather than answer as if it were not there.
func Unsupported(param, wayOut string) *Error {
	e := BadParam(fmt.Sprintf("%.100s", param), "is not supported; %s", wayOut)
	e.Code = "unsupported_parameter"
	return e
}

// Describe turns any error into what the client is told.
func Describe(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, pipeline.ErrTooLong), errors.Is(err, pipeline.ErrCacheBudget):
		return Failure(http.StatusBadRequest, "context_length_exceeded", "%v", err)
	case errors.Is(err, pipeline.ErrNoChatTemplate):
		return Failure(http.StatusBadRequest, "invalid_value",
			"%v; send plain text to /v1/completions, or give the server a chat template for it", err)
	case errors.Is(err, pipeline.ErrInvalidInput):
		return Failure(http.StatusBadRequest, "invalid_value", "%v", err)
	case errors.Is(err, pipeline.ErrBusy):
		return Failure(http.StatusTooManyRequests, "queue_full", "%v", err)
	case errors.Is(err, pipeline.ErrClosed):
		return Failure(http.StatusServiceUnavailable, "shutting_down", "the server is shutting down; try again")
	case errors.Is(err, device.ErrLost):
		return Failure(http.StatusServiceUnavailable, "device_lost", "the server's GPU has failed; try again once it has restarted")
	case errors.Is(err, context.DeadlineExceeded):
		return Failure(http.StatusGatewayTimeout, "timeout",
			"the request took longer than the server's --timeout; ask for less")
	case errors.Is(err, context.Canceled):
		return Failure(statusClientGone, "client_gone", "the client has gone")
	}
	return Failure(http.StatusInternalServerError, "internal_error", "the request failed; the server's log says why")
}

// RecoverAs keeps a bug to the request that met it, when it is deferred.
func RecoverAs(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
	}
}
