// Package hub fetches files from the Hugging Face hub into the cache that Python's huggingface_hub uses.
package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// client talks to the hub, one request at a time.
type client struct {
	environment
	warn func(error)

	reached bool            // some answer has come, if only an error
	gaveUp  bool            // an outage has outlasted the retries, and nothing has succeeded since
	warned  map[string]bool // the warnings that are given once
}

// RoundTrip adds the token to requests for the hub's own host. net/http's rule for redirects is too generous: it
// would pass the token on to other ports and to subdomains.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.token != "" && request.URL.Scheme == c.endpoint.Scheme && request.URL.Host == c.endpoint.Host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// send asks for path or, given a range such as "100-", for those bytes of it. A HEAD request stops at a redirect that
// describes the file itself.
func (c *client) send(ctx context.Context, method, path, byteRange string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.String()+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", c.userAgent)
	request.Header.Set("Accept-Encoding", "identity") // so that lengths and ranges count the file's own bytes
	if byteRange != "" {
		request.Header.Set("Range", "bytes="+byteRange)
	}
	sender := http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 10 || method == http.MethodHead && next.Response.Header.Get("X-Linked-Size") != "" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := sender.Do(request)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	c.reached = true
	if text := header(response, "X-HF-Warning"); text != "" { // "topic; message"
		c.warnOnce(fmt.Errorf("%s says %.300q", c.endpoint.Host, strings.TrimSpace(text[strings.Index(text, ";")+1:])))
	}
	if isTransient(response.StatusCode) {
		defer response.Body.Close()
		return nil, &outageError{fmt.Errorf("%s answered %s", c.endpoint.Host, describeAnswer(response)), askedWait(response)}
	}
	return response, nil
}

// header returns the first of the named headers that the response, or a redirect on the way to it, carries.
func header(response *http.Response, names ...string) string {
	for _, name := range names {
		for hop := response; hop != nil; hop = hop.Request.Response {
			if value := hop.Header.Get(name); value != "" {
				return value
			}
		}
	}
	return ""
}

func (c *client) warnOnce(warning error) {
	if !c.warned[warning.Error()] {
		c.warned[warning.Error()] = true
		c.warn(warning)
	}
}

var errSilence = errors.New("no answer in time")

// get is send for a body of any length, which fails once the hub has been silent for too long.
func (c *client) get(ctx context.Context, path, byteRange string, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.idleTimeout, func() { cancel(errSilence) })
	defer watchdog.Stop()
	response, err := c.send(ctx, http.MethodGet, path, byteRange)
	if err != nil {
		return err
	}
	body := response.Body
	defer body.Close()
	response.Body = io.NopCloser(readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(c.idleTimeout)
		n, err := body.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			err = c.unreachable(ctx, err)
		}
		return n, err
	}))
	return read(response)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (c *client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		if err = context.Cause(ctx); !errors.Is(err, errSilence) {
			return ctx.Err()
		}
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the URL may be a long, signed one
	}
	return &outageError{cause: fmt.Errorf("cannot reach %s (%w)", c.endpoint.Host, err)}
}
