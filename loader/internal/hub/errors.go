package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
)

// ErrOffline is matched by the error for a file that is not cached, when the hub is out of reach or may not be asked.
var ErrOffline = errors.New("the hub is out of reach")

// kindError makes an error match a kind, such as fs.ErrNotExist, without adding to its words.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

func errorOf(kind error, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

func (r *Repo) lacks(name string) error {
	if r.commit == "" { // a mirror's bare 404 does not say what was not found
		return errorOf(fs.ErrNotExist, "%s has no model %s@%s with a %s; %s",
			r.endpoint.Host, r.id, r.revision, name, r.nameAdvice())
	}
	return errorOf(fs.ErrNotExist, "%s has no %s", r.id, name)
}

func (r *Repo) notCached(name string) error {
	what := name + " of " + r.id
	if r.commit == "" {
		what = r.id
	}
	if r.offline == byCaller {
		return errorOf(ErrOffline, "%s is not in the cache (%s); `infer pull` downloads it", what, r.cache)
	}
	return errorOf(ErrOffline, "%s is not in the cache (%s) and %s is set; unset it to download", what, r.cache, r.offline)
}

// nameAdvice is for a name that the hub does not know, which may have been meant as a path.
func (r *Repo) nameAdvice() string {
	here, _ := os.Getwd()
	if owner := path.Dir(r.id); owner == "." {
		return fmt.Sprintf("check the name, which on the hub reads owner/name, or the path, which is taken from %s", here)
	}
	return fmt.Sprintf("check the name, or the path, which is taken from %s", here)
}

// describeAnswer returns a response's status, with the hub's own explanation if it gives one.
func describeAnswer(response *http.Response) string {
	var body struct{ Error string }
	if body.Error = response.Header.Get("X-Error-Message"); body.Error == "" {
		_ = json.NewDecoder(io.LimitReader(response.Body, 4<<10)).Decode(&body) // most bodies are no JSON
	}
	status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
	if body.Error == "" {
		return status
	}
	return fmt.Sprintf("%s: %.300q", status, body.Error)
}

// refusal explains a response that is neither the answer nor an outage. A want of rights matches fs.ErrPermission.
func (r *Repo) refusal(response *http.Response) error {
	host, code, status := r.endpoint.Host, response.Header.Get("X-Error-Code"), response.StatusCode
	answer, explained := describeAnswer(response), response.Header.Get("X-Error-Message") != ""
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case code == "GatedRepo":
		return errorOf(fs.ErrPermission, "%s is gated (%s); accept its terms at %s/%[1]s "+
			"and set HF_TOKEN to that account's token",
			r.id, answer, r.endpoint.Redacted())
	case code == "RevisionNotFound":
		return fmt.Errorf("%s has no revision %q; check the branch, tag or commit after the @", r.id, r.revision)
	case code != "RepoNotFound" && r.token != "" && status == http.StatusUnauthorized:
		return errorOf(fs.ErrPermission, "%s rejects the token in %s (%s); replace it or, for a public model, remove it",
			host, r.tokenSource, answer)
	case code != "RepoNotFound" && r.token != "" && status == http.StatusForbidden && explained:
		return errorOf(fs.ErrPermission, "%s refuses access to %s (%s); check what the token in %s is allowed to read",
			host, r.id, answer, r.tokenSource)
	case denied && (r.answered || len(r.cached()) > 0), status == http.StatusForbidden && explained:
		return errorOf(fs.ErrPermission, "%s refuses access to %s (%s); set HF_TOKEN to a token that may read it",
			host, r.id, answer)
	case denied || code == "RepoNotFound":
		return errorOf(fs.ErrPermission, "%s is no local path, and %s has no such model or refuses access (%s); %s, "+
			"or HF_TOKEN if the model is private", r.id, host, answer, r.nameAdvice())
	}
	return fmt.Errorf("%s answered %s for %s; check HF_ENDPOINT", host, answer, r.id)
}
