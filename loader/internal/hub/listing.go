package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
)

// A listing is what is known of a commit's files.
type listing struct {
	names []string // sorted, or nil if unknown: some mirrors list nothing
	kept  bool     // the cache has the names, or says that it keeps the hub's word on every file that it lacks
	asked bool
}

func (l listing) lacks(name string) bool {
	_, found := slices.BinarySearch(l.names, name)
	return l.names != nil && !found
}

func (r *Repo) listingPath() string { return r.cachePath(".listings", r.commit+".json") }

// cachedListing reads the commit's listing as Python or Wick left it.
func (r *Repo) cachedListing() (l listing) {
	if r.commit == "" {
		return l
	}
	var tree struct {
		Version int                 `json:"format_version"`
		Files   map[string]struct{} `json:"files"`
	}
	if readJSON(r.cachePath("trees", r.commit+".json"), &tree) && tree.Version == 1 && len(tree.Files) > 0 {
		return listing{names: slices.Sorted(maps.Keys(tree.Files)), kept: true}
	}
	if !readJSON(r.listingPath(), &l.names) {
		l.names = nil
	}
	l.kept = isFile(r.listingPath())
	return l
}

func readJSON(path string, into any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
}

func (r *Repo) keepListing(names []string) {
	r.listing.names, r.listing.kept = names, true
	text, _ := json.Marshal(names)
	_ = writeFile(r.listingPath(), string(text)) // a read-only cache merely asks again next time
}

// wantListing asks for the listing once. Where there is none, it marks a new snapshot as one that presumes nothing.
func (r *Repo) wantListing(ctx context.Context) {
	if r.commit == "" || r.listing.names != nil || r.listing.asked {
		return
	}
	r.listing.asked = true
	_, _ = r.list(ctx, desirable) // The files can be had without it.
	if !r.listing.kept && len(r.cached()) == 0 {
		r.keepListing(nil)
	}
}

// Listed returns the sorted names of the model's files if they are known without a request, and otherwise nil.
func (r *Repo) Listed() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.listing.names
}

// List returns the sorted names of the model's files. Some mirrors serve no listing.
func (r *Repo) List(ctx context.Context) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.listing.names != nil:
		return r.listing.names, nil
	case r.offline != "":
		return nil, r.notCached("that file")
	case r.silence != nil:
		return nil, r.silence
	}
	return r.list(ctx, required)
}

func (r *Repo) list(ctx context.Context, n need) ([]string, error) {
	var model struct {
		SHA      string
		Siblings []struct{ RFilename string }
	}
	read := func(response *http.Response) error {
		if response.StatusCode == http.StatusUnauthorized || header(response, "X-Error-Code", "X-Error-Message") != "" {
			return r.refusal(response)
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, 64<<20))
		isList := response.StatusCode == http.StatusOK && json.Unmarshal(body, &model) == nil && len(model.Siblings) > 0
		if err == nil && !isList {
			return fmt.Errorf("%s lists no files for %s (%s); check the name, or name the file itself: %[2]s/FILE.gguf",
				r.endpoint.Host, r.id, describeAnswer(response))
		}
		return err
	}
	err := r.retry(ctx, n, func() (bool, error) {
		return false, r.get(ctx, "/api/models/"+r.id+"/revision/"+r.version(), "", read)
	})
	if err == nil {
		err = r.pin(model.SHA)
	}
	if err != nil {
		return nil, err
	}
	names := make([]string, len(model.Siblings))
	for i, file := range model.Siblings {
		names[i] = file.RFilename
	}
	slices.Sort(names)
	if r.commit != "" && model.SHA == r.commit {
		r.keepListing(names)
	}
	return names, nil
}
