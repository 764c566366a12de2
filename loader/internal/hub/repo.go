package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Repo is one revision of a model. All its files come from one commit: the one that the cache records for the
// revision or, failing that, the first that the hub names. It is safe for concurrent use.
type Repo struct {
	*client
	id, revision string
	progress     func(file string, done, total int64)

	mu       sync.Mutex
	commit   string // empty until known
	listing  listing
	updating bool     // the cached ref is ignored, and stays as it is until Update succeeds
	absent   []string // files found missing before the commit was known
	answered bool     // the hub has said of some file whether it exists
	silence  error    // why the hub could not say, once the cache has had to stand in for it
	failure  error    // the first reason, other than its absence, why a file could not be had
}

// Observer is told what a Repo is doing, one call at a time. Its functions may be nil.
type Observer struct {
	Progress func(file string, done, total int64)
	Warn     func(error)
}

var (
	repoID   = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ValidID reports whether id has the form "owner/name" or "name".
func ValidID(id string) bool { return repoID.MatchString(id) && !strings.Contains(id, "--") }

// Open returns the model with a valid id at a branch, tag or commit. It does not use the network.
func Open(id, revision string, observer Observer) (*Repo, error) {
	if !isLocal(revision) {
		return nil, fmt.Errorf("%q is not a revision; write a branch, tag or commit after the @", revision)
	}
	e, err := readEnvironment()
	if err != nil {
		return nil, err
	}
	if observer.Warn == nil {
		observer.Warn = func(error) {}
	}
	c := &client{environment: e, warn: observer.Warn, warned: map[string]bool{}}
	r := &Repo{client: c, id: id, revision: revision, progress: observer.Progress}
	r.moveTo(r.cachedCommit())
	return r, nil
}

// ForbidRequests keeps the repo to the cache. Call it before anything else.
func (r *Repo) ForbidRequests() { r.offline = byCaller }

func (r *Repo) moveTo(commit string) {
	r.commit = commit
	r.listing = r.cachedListing()
}

// Update runs fetch against the revision's newest commit. The cache moves on to that commit only if fetch
// succeeds, so that an interrupted update leaves a model that still starts.
func (r *Repo) Update(fetch func() error) error {
	if r.offline != "" {
		return fetch()
	}
	// The lock keeps Remove away between two files. If the cache is read-only, the first download says so.
	lock := r.lock(updateLock)
	if os.MkdirAll(filepath.Dir(lock.Path()), 0o777) == nil && lock.RLock() == nil {
		defer lock.Close()
	}
	if commitID.MatchString(r.revision) {
		return fetch()
	}
	r.mu.Lock()
	r.moveTo("")
	r.updating = true
	r.mu.Unlock()
	err := fetch()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.updating = false
	if err != nil {
		r.moveTo(r.cachedCommit())
		return err
	}
	return r.saveRef()
}

// Path returns where the named file lies in the cache, downloading it if need be. If the model has no such file,
// the error matches fs.ErrNotExist.
func (r *Repo) Path(ctx context.Context, name string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds(name) {
		return r.snapshotPath(name), nil
	}
	file, err := r.find(ctx, name)
	if err == nil {
		err = r.download(ctx, file)
	}
	if err != nil {
		return "", r.note(err)
	}
	os.Remove(r.absencePath(name)) // Python would believe it rather than the snapshot.
	return r.snapshotPath(name), nil
}

// Failure returns the first reason, other than its absence, why a file could not be had.
func (r *Repo) Failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

func (r *Repo) note(err error) error {
	if r.failure == nil && !errors.Is(err, fs.ErrNotExist) {
		r.failure = err
	}
	return err
}

// Has reports whether the model is known to have the named file, without downloading it.
func (r *Repo) Has(ctx context.Context, name string) bool {
	_, err := r.Peek(ctx, name)
	return err == nil
}

// remoteFile is what the hub says of a file before it is downloaded.
type remoteFile struct {
	name, etag string
	size       int64 // -1 if the hub does not say
}

// describe asks the hub about a file.
func (r *Repo) describe(ctx context.Context, name string, n need) (remoteFile, error) {
	var response *http.Response
	err := r.retry(ctx, n, func() (_ bool, err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, r.headTimeout, errSilence)
		defer cancel()
		if response, err = r.send(ctx, http.MethodHead, r.fileURL(name), ""); err == nil {
			response.Body.Close()
		}
		return false, err
	})
	if err != nil {
		return remoteFile{}, err
	}
	commit, code := header(response, "X-Repo-Commit"), response.Header.Get("X-Error-Code")
	missing := response.StatusCode == http.StatusNotFound && (code == "EntryNotFound" || code == "")
	switch {
	case missing:
		r.absent = append(r.absent, name)
	case response.StatusCode >= 400:
		return remoteFile{}, r.refusal(response)
	case !commitID.MatchString(commit): // The login page of a public network answers like this.
		return remoteFile{}, errorOf(ErrOffline, "%s names no commit for %s, as a Hugging Face hub would; "+
			"check the network and HF_ENDPOINT", r.endpoint.Host, r.id)
	}
	if err := r.pin(commit); err != nil {
		return remoteFile{}, err
	}
	if r.answered = r.commit != ""; missing {
		return remoteFile{}, r.lacks(name)
	}

	file := remoteFile{name: name, etag: header(response, "X-Linked-Etag", "ETag"), size: response.ContentLength}
	file.etag = strings.Trim(strings.TrimPrefix(file.etag, "W/"), `"`)
	if size, err := strconv.ParseInt(header(response, "X-Linked-Size"), 10, 64); err == nil {
		file.size = size
	}
	return file, nil
}

// version is the revision as a URL spells it: the commit, once that is known.
func (r *Repo) version() string {
	if r.commit != "" {
		return r.commit
	}
	return url.PathEscape(r.revision)
}

func (r *Repo) fileURL(name string) string {
	return "/" + r.id + "/resolve/" + r.version() + "/" + (&url.URL{Path: name}).EscapedPath()
}
