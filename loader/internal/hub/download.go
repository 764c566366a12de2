package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// An ETag of 40 digits is Git's hash of the file, and one of 64 is its SHA-256. Mirrors send other kinds too.
var contentHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// download brings a file into the snapshot. A lock keeps other processes from fetching it at the same time.
func (r *Repo) download(ctx context.Context, file remoteFile) error {
	blobName := file.etag
	if !contentHash.MatchString(blobName) {
		// Such a tag need be neither a safe file name nor unique among files.
		blobName = fmt.Sprintf("%.16x", sha256.Sum256([]byte(r.commit+"/"+file.name+"/"+file.etag)))
	}
	blob, entry := r.cachePath("blobs", blobName), r.snapshotPath(file.name)
	lock := r.lock(blobName)
	for _, path := range []string{blob, lock.Path()} {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return r.cacheFailure(err)
		}
	}
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return r.cacheFailure(err)
	}
	defer lock.Close()

	if !isFile(blob) && !isFile(entry) {
		if err := r.fetchBlob(ctx, file, blob); err != nil {
			return fmt.Errorf("downloading %s of %s: %w", file.name, r.id, err)
		}
	}
	return r.cacheFailure(r.link(blob, entry))
}

var errDamaged = errors.New("the bytes received do not have the size and hash that the hub states; try again, or check HF_ENDPOINT")

// fetchBlob continues whatever an earlier process left, and names the result blob only once it is verified.
func (r *Repo) fetchBlob(ctx context.Context, file remoteFile, blob string) error {
	out, err := os.OpenFile(blob+".incomplete", os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return r.cacheFailure(err)
	}
	defer out.Close()
	p := &partial{Repo: r, remoteFile: file, out: out}
	if p.held, err = out.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	resumed := p.held > 0
	err = p.complete(ctx)
	if errors.Is(err, errDamaged) && resumed { // the damage may lie in what was left
		p.held = 0
		err = p.complete(ctx)
	}
	if errors.Is(err, errDamaged) {
		out.Close()
		os.Remove(out.Name())
	}
	if err != nil {
		return err
	}
	if err := errors.Join(out.Sync(), out.Close()); err != nil {
		return r.cacheFailure(err)
	}
	return r.cacheFailure(os.Rename(out.Name(), blob))
}

// partial is a download under way.
type partial struct {
	*Repo
	remoteFile
	out  *os.File
	held int64 // how many bytes of out are good
}

func (p *partial) complete(ctx context.Context) error {
	furthest := p.held
	err := p.retry(ctx, required, func() (bool, error) {
		if p.size >= 0 && p.held >= p.size {
			return false, nil
		}
		missing := ""
		if p.held > 0 {
			missing = fmt.Sprint(p.held, "-")
		}
		err := p.get(ctx, p.fileURL(p.name), missing, func(response *http.Response) error { return p.receive(ctx, response) })
		advanced := p.held > furthest
		furthest = max(furthest, p.held)
		return advanced, err
	})
	if err != nil {
		return err
	}
	if err := p.out.Truncate(p.held); err != nil {
		return p.cacheFailure(err)
	}
	return p.verify()
}

// receive takes the answer to a request for the bytes still missing.
func (p *partial) receive(ctx context.Context, response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK: // the server ignores ranges
		p.held = 0
	case http.StatusPartialContent:
		if !startsAt(response, p.held) {
			return errDamaged
		}
	case http.StatusRequestedRangeNotSatisfiable:
		return errDamaged
	default:
		return p.refusal(response)
	}

	buffer := make([]byte, 256<<10)
	for {
		n, readErr := response.Body.Read(buffer)
		if p.size >= 0 && p.held+int64(n) > p.size {
			return errDamaged
		}
		if _, err := p.out.WriteAt(buffer[:n], p.held); err != nil {
			return p.cacheFailure(err)
		}
		p.held += int64(n)
		if p.progress != nil && n > 0 {
			p.progress(p.name, p.held, p.size)
		}
		switch {
		case readErr == io.EOF && p.held >= p.size:
			return nil
		case readErr == io.EOF:
			return p.unreachable(ctx, io.ErrUnexpectedEOF)
		case readErr != nil:
			return readErr
		}
	}
}

func startsAt(response *http.Response, offset int64) bool {
	return strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset))
}

func (p *partial) verify() error {
	if p.size >= 0 && p.held != p.size {
		return errDamaged
	}
	if !contentHash.MatchString(p.etag) {
		return nil
	}
	var digest hash.Hash
	if len(p.etag) == 2*sha1.Size {
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", p.held)
	} else {
		digest = sha256.New()
	}
	if _, err := io.Copy(digest, io.NewSectionReader(p.out, 0, p.held)); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != p.etag {
		return errDamaged
	}
	return nil
}
