// Package hub fetches files from the Hugging Face hub into the cache that Python's huggingface_hub uses.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// client holds the settings that the environment gives.
type client struct {
	endpoint    *url.URL
	token       string
	cache       string
	offline     bool
	headTimeout time.Duration // for an answer about a file
	idleTimeout time.Duration // for the next bytes of a download
}

func newClient() (*client, error) {
	address := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" {
		return nil, errors.New("HF_ENDPOINT is not a URL; write it like https://huggingface.co")
	}
	userHome, _ := os.UserHomeDir() // without one, the cache lies under the working folder
	setting := func(name, fallback string) string {
		value := cmp.Or(os.Getenv(name), fallback)
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			return filepath.Join(userHome, rest)
		}
		return value
	}
	home := setting("HF_HOME", filepath.Join(setting("XDG_CACHE_HOME", filepath.Join(userHome, ".cache")), "huggingface"))
	token := os.Getenv("HF_TOKEN")
	if token == "" {
		saved, _ := os.ReadFile(setting("HF_TOKEN_PATH", filepath.Join(home, "token"))) // left by `hf auth login`
		token = string(saved)
	}
	return &client{
		endpoint:    endpoint,
		token:       strings.TrimSpace(token),
		cache:       setting("HF_HUB_CACHE", filepath.Join(home, "hub")),
		offline:     slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))),
		headTimeout: timeout("HF_HUB_ETAG_TIMEOUT", 10*time.Second),
		idleTimeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT", 30*time.Second),
	}, nil
}

func timeout(variable string, fallback time.Duration) time.Duration {
	seconds, err := strconv.ParseFloat(os.Getenv(variable), 64)
	if err != nil || seconds <= 0 {
		return fallback
	}
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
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

// send asks for path, from byte offset on. A HEAD request stops at a redirect that describes the file itself.
func (c *client) send(ctx context.Context, method, path string, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.String()+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "wick")
	request.Header.Set("Accept-Encoding", "identity") // so that lengths and ranges count the file's own bytes
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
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
	if response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests {
		response.Body.Close()
		return nil, &outageError{fmt.Errorf("%s answered %q; try again later", c.endpoint.Host, response.Status)}
	}
	return response, nil
}

// ErrOffline is matched by the error for a file that is not cached, when the hub is out of reach or may not be asked.
var ErrOffline = errors.New("the hub is out of reach")

// offlineError marks an error as matching ErrOffline.
type offlineError struct{ error }

func (offlineError) Is(target error) bool { return target == ErrOffline }
func (e offlineError) Unwrap() error      { return e.error }

// outageError is a failure of the network or the server, which may pass.
type outageError struct{ error }

func (e *outageError) Unwrap() error { return e.error }

func isOutage(err error) bool {
	_, ok := errors.AsType[*outageError](err)
	return ok
}

var errSilence = errors.New("no answer in time")

func (c *client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		if err = context.Cause(ctx); !errors.Is(err, errSilence) {
			return ctx.Err()
		}
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the URL may be a long, signed one
	}
	return &outageError{offlineError{fmt.Errorf("cannot reach %s (%w); check the network and HF_ENDPOINT, or name a local folder",
		c.endpoint.Host, err)}}
}

// retry repeats attempt through outages, and gives up after three in a row during which it made no headway.
func retry(ctx context.Context, attempt func() (advanced bool, err error)) error {
	for failures := 1; ; failures++ {
		advanced, err := attempt()
		if advanced {
			failures = 0
		}
		if !isOutage(err) || failures == 3 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(failures*failures) * retryPause):
		}
	}
}

var retryPause = 200 * time.Millisecond
