package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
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
	commit   string   // empty until known
	updating bool     // the cached ref is ignored, and stays as it is until Update succeeds
	absent   []string // files found missing before the commit was known
	fetched  bool     // a file has been downloaded, so the snapshot is still being filled
	outage   error    // set once the cache has stood in for an unreachable hub
}

var (
	repoID   = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ValidID reports whether id has the form "owner/name" or "name".
func ValidID(id string) bool { return repoID.MatchString(id) && !strings.Contains(id, "--") }

// Open returns the model with a valid id at a branch, tag or commit. It does not use the network.
func Open(id, revision string, progress func(file string, done, total int64)) (*Repo, error) {
	if !isLocal(revision) {
		return nil, fmt.Errorf("%q is not a revision; write a branch, tag or commit after the @", revision)
	}
	c, err := newClient()
	if err != nil {
		return nil, err
	}
	r := &Repo{client: c, id: id, revision: revision, progress: progress}
	r.commit = r.cachedCommit()
	return r, nil
}

// Update runs fetch against the revision's newest commit. The cache moves on to that commit only if fetch
// succeeds, so that an interrupted update leaves a model that still starts.
func (r *Repo) Update(fetch func() error) error {
	if r.offline || commitID.MatchString(r.revision) {
		return fetch()
	}
	r.mu.Lock()
	r.commit, r.updating = "", true
	r.mu.Unlock()
	err := fetch()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.updating = false
	if err != nil {
		r.commit = r.cachedCommit()
		return err
	}
	return r.saveRef()
}

// Path returns where the named file lies in the cache, downloading it if need be. If the model has no such file,
// the error matches fs.ErrNotExist.
func (r *Repo) Path(ctx context.Context, name string) (string, error) {
	if !isLocal(name) {
		return "", fmt.Errorf("%s: %q is not the name of a file inside the model", r.id, name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.commit != "" && isFile(r.snapshotPath(name)):
		return r.snapshotPath(name), nil
	case r.commit != "" && !r.updating && isFile(r.absencePath(name)): // An update asks again: a mirror may have erred.
		return "", r.lacks(name)
	case r.offline && r.commit == "":
		return "", r.notCached(r.id)
	case r.offline:
		return "", absentError{r.notCached(name + " of " + r.id)}
	case r.outage != nil:
		return "", absentError{fmt.Errorf("%s of %s is not in the cache: %w", name, r.id, r.outage)}
	}

	file, err := r.describe(ctx, name)
	if isOutage(err) && !r.updating && !r.fetched && r.holdsWeights() {
		// Python fetched this snapshot without asking for every optional file that we ask for. Use it as it is.
		r.outage = err
		return "", absentError{fmt.Errorf("%s of %s is not in the cache: %w", name, r.id, err)}
	}
	if err == nil {
		err = r.download(ctx, file)
	}
	if err != nil {
		return "", err
	}
	r.fetched = true
	os.Remove(r.absencePath(name)) // Python would believe it rather than the snapshot.
	return r.snapshotPath(name), nil
}

// Has reports whether the model is known to have the named file, without downloading it.
func (r *Repo) Has(ctx context.Context, name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offline || r.outage != nil {
		return r.commit != "" && isFile(r.snapshotPath(name))
	}
	_, err := r.describe(ctx, name)
	return err == nil
}

// remoteFile is what the hub says of a file before it is downloaded.
type remoteFile struct {
	name, etag string
	size       int64 // -1 if the hub does not say
}

func (r *Repo) describe(ctx context.Context, name string) (remoteFile, error) {
	var response *http.Response
	err := retry(ctx, func() (_ bool, err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, r.headTimeout, errSilence)
		defer cancel()
		if response, err = r.send(ctx, http.MethodHead, r.fileURL(name), 0); err == nil {
			response.Body.Close()
		}
		if outage, ok := errors.AsType[*outageError](err); ok && r.commit == "" && errors.Is(err, errSilence) {
			return false, outage.error // A hub that has never answered is not waited for again.
		}
		return false, err
	})
	if err != nil {
		return remoteFile{}, err
	}
	commit, code := header(response, "X-Repo-Commit"), response.Header.Get("X-Error-Code")
	missing := response.StatusCode == http.StatusNotFound && (code == "EntryNotFound" || code == "")
	if response.StatusCode >= 400 && !missing {
		return remoteFile{}, r.refusal(response)
	}
	if missing {
		r.absent = append(r.absent, name)
	}
	if err := r.pin(commit); err != nil {
		return remoteFile{}, err
	}
	if missing {
		return remoteFile{}, r.lacks(name)
	}
	if r.commit == "" {
		return remoteFile{}, fmt.Errorf("%s names no commit for %s, as a Hugging Face hub would; check HF_ENDPOINT",
			r.endpoint.Host, r.id)
	}

	file := remoteFile{name: name, etag: header(response, "X-Linked-Etag", "ETag"), size: response.ContentLength}
	file.etag = strings.Trim(strings.TrimPrefix(file.etag, "W/"), `"`)
	if size, err := strconv.ParseInt(header(response, "X-Linked-Size"), 10, 64); err == nil {
		file.size = size
	}
	return file, nil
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

// List returns the names of the model's files. Some mirrors serve no listing.
func (r *Repo) List(ctx context.Context) ([]string, error) {
	if r.offline {
		return nil, r.notCached("that file of " + r.id)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, r.idleTimeout, errSilence)
	defer cancel()
	response, err := r.send(ctx, http.MethodGet, "/api/models/"+r.id+"/revision/"+r.version(), 0)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized || response.Header.Get("X-Error-Code") != "" {
		return nil, r.refusal(response)
	}
	var model struct {
		SHA      string
		Siblings []struct{ RFilename string }
	}
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, 64<<20)).Decode(&model) != nil {
		return nil, fmt.Errorf("%s lists no files for %s (%s); check the name, or name the file itself: %[2]s/FILE.gguf",
			r.endpoint.Host, r.id, response.Status)
	}
	names := make([]string, len(model.Siblings))
	for i, file := range model.Siblings {
		names[i] = file.RFilename
	}
	slices.Sort(names)
	return names, r.pin(model.SHA)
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

// absentError marks an error as meaning that a file is not there.
type absentError struct{ error }

func (absentError) Is(target error) bool { return target == fs.ErrNotExist }
func (e absentError) Unwrap() error      { return e.error }

func (r *Repo) lacks(name string) error {
	if r.commit == "" { // a mirror's bare 404 does not say what was not found
		return absentError{fmt.Errorf("%s has no model %s@%s with a %s; check the name", r.endpoint.Host, r.id, r.revision, name)}
	}
	return absentError{fmt.Errorf("%s has no %s", r.id, name)}
}

func (r *Repo) notCached(what string) error {
	return offlineError{fmt.Errorf("%s is not in the cache (%s) and HF_HUB_OFFLINE is set; unset it to download", what, r.cache)}
}

func (r *Repo) refusal(response *http.Response) error {
	code, status := response.Header.Get("X-Error-Code"), response.StatusCode
	switch {
	case code == "GatedRepo":
		return fmt.Errorf("%s is gated: accept its terms at %s/%[1]s and set HF_TOKEN to that account's token",
			r.id, r.endpoint.Redacted())
	case code == "RevisionNotFound":
		return fmt.Errorf("%s has no revision %q; check the branch, tag or commit after the @", r.id, r.revision)
	case code == "RepoNotFound" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s is no local path, and %s has no such model or refuses access (%d); "+
			"check the name, or HF_TOKEN if the model is private", r.id, r.endpoint.Host, status)
	}
	return errors.New(r.endpoint.Host + " answered " + strconv.Quote(response.Status) + " for " + r.id + "; check HF_ENDPOINT")
}
