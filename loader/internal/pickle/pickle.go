// Package pickle reads the tensors of a file that torch.save wrote, in the zip format or the legacy one.
//
// A pickle is a program for a small stack machine, which in Python can call any function. This machine calls none: it
// knows the few names that describe tensors, and refuses all others.
package pickle

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"

	"github.com/wick/wick/loader/internal/array"
)

const (
	downloadAdvice = "delete it and download it again"
	resaveAdvice   = "if you trust the file, load the model in Python and call save_pretrained, or save its state_dict()"

	zipMagic    = "PK\x03\x04"
	legacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19" // a pickled number, after the protocol's few bytes
)

var errBigEndian = errors.New("the tensors are big-endian; " + resaveAdvice)

func damaged(format string, args ...any) error {
	return fmt.Errorf("the file is cut short or damaged (%w); %s", fmt.Errorf(format, args...), downloadAdvice)
}

// Detect reports whether data starts as a file from torch.save does.
func Detect(data []byte) bool { return isZip(data) || isLegacy(data) }

func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte(zipMagic)) }

func isLegacy(data []byte) bool {
	return bytes.Contains(data[:min(len(data), 32)], []byte(legacyMagic)) && data[0] == 0x80
}

// Parse returns the arrays in a file's bytes, which they refer to. The file must hold a dict; entries other than
// tensors are left out.
func Parse(data []byte) (array.Set, error) {
	m := &machine{storages: map[string]*storage{}}
	read := m.readLegacy
	if isZip(data) {
		read = m.readZip
	} else if !isLegacy(data) {
		return nil, fmt.Errorf("not a file from torch.save, or cut short; %s, or %s", downloadAdvice, resaveAdvice)
	}
	root, err := read(data)
	if err != nil {
		return nil, err
	}
	return arrays(root, len(data))
}

// readZip reads an archive of one folder, with data.pkl and a file data/KEY for each storage.
func (m *machine) readZip(data []byte) (any, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged("%w", err)
	}
	records := map[string]*zip.File{}
	for _, file := range archive.File {
		_, name, _ := strings.Cut(file.Name, "/")
		records[name] = file
	}
	record := func(name string) ([]byte, error) {
		file := records[name]
		if file == nil {
			return nil, damaged("the archive has no %.60q", name)
		}
		if file.Method != zip.Store {
			return nil, errors.New("the archive is compressed, which torch.save does not do; unpack it, or " +
				resaveAdvice)
		}
		start, err := file.DataOffset()
		room := int64(len(data)) - start
		if err != nil || start < 0 || room < 0 || file.UncompressedSize64 > uint64(room) {
			return nil, damaged("%.60q lies outside the archive", name)
		}
		return data[start:][:file.UncompressedSize64], nil
	}

	if order, _ := record("byteorder"); string(order) == "big" { // Older files do not say.
		return nil, errBigEndian
	}
	if m.rest, err = record("data.pkl"); err != nil {
		return nil, err
	}
	if sum := records["data.pkl"].CRC32; sum != 0 && sum != crc32.ChecksumIEEE(m.rest) { // PyTorch can leave it out.
		return nil, damaged("data.pkl has the wrong checksum")
	}
	root, err := m.load()
	if err != nil {
		return nil, err
	}
	for key, s := range m.storages {
		if s.data, err = record(path.Join("data", key)); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// readLegacy reads five pickles: a magic number, a version, a description of the system, the value, and the keys of
// the storages. These follow, each as a count and that many elements, which are little-endian on any system.
func (m *machine) readLegacy(data []byte) (any, error) {
	m.rest = data
	var values [5]any
	for i := range values {
		var err error
		if values[i], err = m.load(); err != nil {
			return nil, err
		}
	}
	root, keys := values[3], as[*list](m, values[4])
	for i := 0; m.err == nil && i < len(keys.items); i++ {
		s := m.storages[as[string](m, keys.items[i])]
		if count := m.number(8); s == nil || count != s.count {
			m.fail(damaged("storage %d is not as the pickle describes it", i))
		} else if size, ok := array.Size(s.dtype, []int{count}); ok {
			s.data = m.take(size)
		}
	}
	return root, m.err
}
