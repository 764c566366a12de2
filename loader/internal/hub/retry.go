package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// outageError is a failure of the network or the server, which may pass.
type outageError struct {
	cause error
	wait  time.Duration // that the hub asked for, or 0
}

func (e *outageError) Error() string   { return e.cause.Error() }
func (e *outageError) Unwrap() []error { return []error{e.cause, ErrOffline} }

func isTransient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= 500 && status != http.StatusNotImplemented
}

// The hub's RateLimit header reads like `"resolvers";r=0;t=55`: no requests remain for 55 seconds.
var spentLimit = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// askedWait returns how long a response asks to be left alone, with a second to spare, or 0.
func askedWait(response *http.Response) time.Duration {
	text := response.Header.Get("Retry-After")
	limit := spentLimit.FindStringSubmatch(response.Header.Get("RateLimit"))
	if limit != nil && response.StatusCode == http.StatusTooManyRequests {
		text = limit[1]
	}
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds+1) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(date).Round(time.Second), 0), math.MaxUint32*time.Second) + time.Second
	}
	return 0
}

// A need says how much an answer matters.
type need bool

const (
	required  need = true
	desirable need = false // there is a way on without it
)

// As in huggingface_hub, there are five retries, after 1, 2, 4, 8 and 8 seconds or as long as the hub asks.
const (
	maxRetries = 5
	maxBackoff = 8 * time.Second

	longPatience  = time.Hour
	shortPatience = 4 * time.Second
)

// After is [time.After]. Tests replace it.
var After = time.After

// patience returns how long the waits for one answer may last together.
func (c *client) patience(n need, outage error) time.Duration {
	switch {
	case c.gaveUp, !c.reached && (n == desirable || errors.Is(outage, errSilence)):
		return 0
	case !c.reached, n == desirable: // A hub that has never answered most often means that there is no network.
		return shortPatience
	}
	return longPatience
}

// retry repeats attempt through outages, and says that it waits. An attempt that makes headway restarts the count.
func (c *client) retry(ctx context.Context, n need, attempt func() (advanced bool, err error)) error {
	retries, waited := 0, time.Duration(0)
	for {
		advanced, err := attempt()
		outage, failed := errors.AsType[*outageError](err)
		if advanced || !failed {
			retries, waited, c.gaveUp = 0, 0, false
		}
		if !failed {
			return err
		}
		wait := cmp.Or(outage.wait, min(time.Second<<retries, maxBackoff))
		retries, waited = retries+1, waited+wait
		if retries > maxRetries || waited > c.patience(n, outage) {
			c.gaveUp = c.gaveUp || n == required
			return fmt.Errorf("%w; %s", outage, c.adviceAfter(outage))
		}
		if c.reached { // Otherwise the wait is short, and the error says it all.
			c.warn(fmt.Errorf("%w; waiting %v to try again (retry %d)", outage, wait, retries))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-After(wait):
		}
	}
}

func (c *client) adviceAfter(outage *outageError) string {
	switch {
	case outage.wait > 0 && c.token == "":
		return fmt.Sprintf("try again in %v, or set HF_TOKEN for a higher limit", outage.wait)
	case outage.wait > 0:
		return fmt.Sprintf("try again in %v", outage.wait)
	case c.reached:
		return "check the network, or try again later"
	}
	return "check the network and HF_ENDPOINT, or name a local folder"
}
