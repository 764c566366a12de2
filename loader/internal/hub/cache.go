package hub

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/wick/wick/internal/atomicfile"
)

// The cache is laid out as huggingface_hub documents it:
//
//	models--OWNER--NAME/refs/REVISION           holds a commit
//	models--OWNER--NAME/blobs/ETAG              a file's contents
//	models--OWNER--NAME/snapshots/COMMIT/FILE   a link to a blob
//	models--OWNER--NAME/.no_exist/COMMIT/FILE   says that the commit has no such file
//	models--OWNER--NAME/trees/COMMIT.json       lists the commit's files; only Python writes it
//	.locks/models--OWNER--NAME/ETAG.lock        held during a download
//
// Python may make a blob a link into a store that all repositories share:
//
//	blobs/HA/HASH                               a file's contents
//	blobs/HA/HASH.refs                          lists the blobs that link to it, and perhaps some that no longer do
//	blobs/HA/HASH.lock                          held while a link is made, or the file removed
//
// Wick adds two files, which Python ignores:
//
//	models--OWNER--NAME/.listings/COMMIT.json   the names of the commit's files, or null if the hub gave none
//	.locks/models--OWNER--NAME/update.lock      shared by all updates, from their first file to their last

const updateLock = "update"

func folderOf(id string) string { return "models--" + strings.ReplaceAll(id, "/", "--") }

func lockFolder(cache, id string) string { return filepath.Join(cache, ".locks", folderOf(id)) }

func newLock(path string) *flock.Flock { return flock.New(path, flock.SetPermissions(0o666)) }

func (r *Repo) lock(name string) *flock.Flock {
	return newLock(filepath.Join(lockFolder(r.cache, r.id), name+".lock"))
}

func (r *Repo) cachePath(parts ...string) string {
	return filepath.Join(r.cache, folderOf(r.id), filepath.Join(parts...))
}

func (r *Repo) snapshotPath(name string) string { return r.cachePath("snapshots", r.commit, name) }
func (r *Repo) absencePath(name string) string  { return r.cachePath(".no_exist", r.commit, name) }

// isLocal reports whether a slash-separated name stays inside the folder that it is joined to.
func isLocal(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && name != "."
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (r *Repo) cachedCommit() string {
	if commitID.MatchString(r.revision) {
		return r.revision
	}
	ref, _ := os.ReadFile(r.cachePath("refs", r.revision))
	return commitID.FindString(strings.TrimSpace(string(ref)))
}

// pin adopts the commit that the hub named, unless there is one already, and records the files found missing.
func (r *Repo) pin(commit string) error {
	if r.commit == "" {
		if !commitID.MatchString(commit) {
			return nil
		}
		r.moveTo(commit)
		if !r.updating || r.cachedCommit() == "" {
			if err := r.saveRef(); err != nil {
				return err
			}
		}
	}
	for _, name := range r.absent {
		_ = writeFile(r.absencePath(name), "") // a read-only cache merely asks again next time
	}
	r.absent = nil
	return nil
}

func (r *Repo) saveRef() error {
	if r.commit == r.cachedCommit() {
		return nil
	}
	return r.cacheFailure(writeFile(r.cachePath("refs", r.revision), r.commit))
}

func (r *Repo) cacheFailure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to the model cache (%w); set HF_HOME to a writable folder with enough room", err)
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// link makes the snapshot's entry for a blob.
func (r *Repo) link(blob, entry string) error {
	if err := os.MkdirAll(filepath.Dir(entry), 0o777); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(entry), blob)
	if err != nil || isFile(entry) {
		return err
	}
	os.Remove(entry) // a link whose blob was deleted
	if !r.noLinks {
		if err := os.Symlink(target, entry); err == nil || errors.Is(err, fs.ErrExist) {
			return nil
		}
	}
	return os.Rename(blob, entry) // Windows reserves symbolic links for developers
}

// Cached returns the names of the model's files that are in the cache.
func (r *Repo) Cached() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cached()
}

func (r *Repo) cached() (names []string) {
	if r.commit == "" {
		return nil
	}
	_ = fs.WalkDir(os.DirFS(r.snapshotPath("")), ".", func(name string, _ fs.DirEntry, _ error) error {
		if isFile(r.snapshotPath(name)) {
			names = append(names, name)
		}
		return nil // what cannot be read is not cached
	})
	return names
}

func (r *Repo) holds(name string) bool {
	return r.commit != "" && isLocal(name) && isFile(r.snapshotPath(name))
}
