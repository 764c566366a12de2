package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Remove deletes some of a repository's files from the cache, and returns the bytes that this frees. choose sees what
// the cache holds, and returns the snapshots with just the files that are to go.
//
// A blob goes with the last file that links to it, a snapshot with its last file, and all else with the last snapshot.
// Links go before what they point to, so that a removal that is cut off leaves nothing that only looks cached.
func Remove(ctx context.Context, id string, choose func(Holding) ([]Snapshot, error)) (freed int64, err error) {
	e, err := readEnvironment()
	if err != nil {
		return 0, err
	}
	r := &removal{Holding: Holding{ID: id, cache: e.cache}}
	if _, err := os.Stat(r.path()); err != nil {
		return 0, errorOf(fs.ErrNotExist, "%s is not in the cache (%s)", id, e.cache)
	}
	defer r.unlock()
	if err := r.lock(); err != nil {
		return 0, err
	}
	r.Holding = survey(e.cache, id)
	chosen, err := choose(r.Holding)
	if err != nil {
		return 0, err
	}
	err = r.remove(ctx, chosen)
	return r.freed, err
}

type removal struct {
	Holding
	locks map[string]*flock.Flock
	freed int64
}

// lock takes each lock that a download of the repository may hold, or may be about to take for a blob that exists.
// The lock files stay, since a process that waits for one has it open.
func (r *removal) lock() error {
	folder := lockFolder(r.cache, r.ID)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	r.locks = map[string]*flock.Flock{}
	for _, file := range slices.Concat(filesUnder(folder), filesUnder(r.path("blobs")), []File{{Name: updateLock}}) {
		name := lockOf(file.Name)
		if r.locks[name] != nil {
			continue
		}
		r.locks[name] = newLock(filepath.Join(folder, name+".lock"))
		taken, err := r.locks[name].TryLock()
		if err != nil {
			return err
		}
		if !taken {
			return fmt.Errorf("%s is being downloaded, so nothing was removed; wait for that, or stop it", r.ID)
		}
	}
	return nil
}

// lockOf returns the name of the lock that guards ETAG, ETAG.incomplete and their like.
func lockOf(file string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(file), "."), ".")
	return name
}

func (r *removal) unlock() {
	for _, lock := range r.locks {
		lock.Close()
	}
}

func (r *removal) remove(ctx context.Context, chosen []Snapshot) error {
	unlinked := map[string]bool{}
	for _, s := range chosen {
		if err := r.removeEntries(s); err != nil {
			return err
		}
		for _, file := range s.Files {
			unlinked[file.blob] = true
		}
	}
	left := survey(r.cache, r.ID)
	isGone := !slices.ContainsFunc(left.Snapshots, func(s Snapshot) bool { return len(s.Files) > 0 })
	for _, blob := range left.Loose {
		// A blob without a lock is that of a download which has only just begun.
		if unlinked[blob.Name] || isGone && r.locks[lockOf(blob.Name)] != nil {
			if err := r.removeBlob(ctx, blob.Name); err != nil {
				return err
			}
		}
	}
	if !isGone {
		return nil
	}
	var err error
	for _, folder := range []string{"refs", ".no_exist", ".listings", "trees"} {
		err = cmp.Or(err, os.RemoveAll(r.path(folder)))
	}
	removeEmpty(r.path())
	return err
}

// removeEntries deletes files from a snapshot and, if they are all that it has, whatever else speaks of its commit.
func (r *removal) removeEntries(s Snapshot) error {
	isWhole := len(s.Files) == len(filesUnder(s.Path))
	if isWhole {
		for _, ref := range s.Refs {
			if err := os.Remove(r.path("refs", ref)); err != nil {
				return err
			}
		}
	}
	for _, file := range s.Files {
		if err := r.removeFile(filepath.Join(s.Path, file.Name)); err != nil {
			return err
		}
	}
	if removeEmpty(s.Path); !isWhole {
		return nil
	}
	return errors.Join(os.RemoveAll(r.path(".no_exist", s.Commit)),
		os.RemoveAll(r.path(".listings", s.Commit+".json")), os.RemoveAll(r.path("trees", s.Commit+".json")))
}

// removeFile deletes a file, or a link but not what it points to.
func (r *removal) removeFile(path string) error {
	info, err := os.Lstat(path)
	if err == nil {
		err = os.Remove(path)
	}
	if err == nil && info.Mode().IsRegular() {
		r.freed += info.Size()
	}
	return err
}

// removeEmpty deletes the folders under root, and root, that hold no file.
func removeEmpty(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if entry.IsDir() {
			removeEmpty(filepath.Join(root, entry.Name()))
		}
	}
	_ = os.Remove(root) // It fails for a folder that is still needed.
}

// removeBlob deletes a blob and, if that is the last link to a file in Python's shared store, that file too.
func (r *removal) removeBlob(ctx context.Context, name string) error {
	shared := r.sharedTarget(r.path("blobs", name))
	if err := r.removeFile(r.path("blobs", name)); err != nil || shared == "" {
		return err
	}
	lock := newLock(shared + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	links, err := os.ReadFile(shared + ".refs")
	if err != nil {
		return nil // Nothing says that it is unused.
	}
	for link := range strings.Lines(string(links)) {
		path := filepath.Join(r.cache, strings.TrimSpace(link))
		if _, err := os.Lstat(path); r.sharedTarget(path) == shared || errors.Is(err, fs.ErrPermission) {
			return nil
		}
	}
	return errors.Join(r.removeFile(shared), os.Remove(shared+".refs"))
}

// sharedTarget returns the file in the shared store that a blob links to, or "".
func (r *removal) sharedTarget(blob string) string {
	store := filepath.Join(r.cache, "blobs")
	target, err := os.Readlink(blob)
	version, _ := os.ReadFile(filepath.Join(store, ".huggingface-shared-blobs"))
	hash := filepath.Base(target)
	if err != nil || strings.TrimSpace(string(version)) != "1" || !contentHash.MatchString(hash) {
		return ""
	}
	if path := filepath.Join(store, hash[:2], hash); isFile(path) {
		return path
	}
	return ""
}
