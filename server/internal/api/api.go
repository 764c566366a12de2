// Package api is what the server's protocols share: requests that are read within limits, responses, and errors.
package api

import (
	"net/http"
	"strings"
)

// A Protocol is one family of routes. The server admits, times and logs the requests of all alike.
type Protocol struct {
	Routes []Route
	// Key returns the API key that a request has sent, and KeyHeader says in words where that belongs.
	Key       func(*http.Request) string
	KeyHeader string
	// Fail reports an error in the protocol's shape. The response has not started, or else is a stream.
	Fail func(*Response, *Error) error
}

// A Route is a handler for a pattern of [http.ServeMux].
type Route struct {
	Method, Path string
	Handle       Handler
	// Header, if not empty, marks the requests that this route takes from an earlier protocol's of the same path.
	Header string
}

// A Handler answers a request, or returns an error to be answered with.
type Handler func(*Response, *http.Request) error

// BearerToken returns the key in a request's Authorization header.
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}
