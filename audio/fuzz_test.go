package audio

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// addFixtures seeds f with the start of each file that matches, and with the shortest twice over.
func addFixtures(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
		for _, path := range paths {
			file := fixture(f, filepath.Base(path))
			f.Add(file[:min(len(file), 1500)])
			if len(file) < 1500 {
				f.Add(slices.Concat(file, file))
			}
		}
	}
}

// survives checks that file does not make a reader panic, hang, or allocate what a length field asks for.
func survives(t *testing.T, file []byte) {
	limit := uint64(1<<20 + 100*len(file))
	if bytes.Contains(file, []byte("fLaC")) {
		limit += 32 << 20 // the format's largest metadata block and frame
	}
	var err error
	if used := allocatedBy(func() { err = decodeError(bytes.NewReader(file)) }); used > limit {
		t.Errorf("%d bytes of input took %d bytes of memory", len(file), used)
	}
	if err != nil && strings.Contains(err.Error(), "\n") {
		t.Errorf("the error is more than one line: %q", err)
	}
}

func FuzzWAV(f *testing.F) {
	addFixtures(f, "*.wav")
	for _, c := range unusualWAVs {
		f.Add(c.file)
	}
	for _, file := range badWAVs {
		f.Add(file)
	}
	f.Fuzz(survives)
}

func FuzzMP3(f *testing.F) {
	addFixtures(f, "*.mp3")
	f.Fuzz(survives)
}

func FuzzFLACAndTags(f *testing.F) {
	addFixtures(f, "*.flac")
	for _, tag := range tags(f) {
		f.Add(slices.Concat(tag, fixture(f, "8bit.flac"), tag))
	}
	f.Add(slices.Concat(fixture(f, "mono.flac"), flacFrames(fixture(f, "24bit.flac"))))
	f.Fuzz(survives)
}

func FuzzTracks(f *testing.F) {
	for name := range recordedTracks(f) {
		f.Add(fixture(f, "tracks/"+name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if err := decodeError(bytes.NewReader(file)); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the error is more than one line: %q", err)
		}
	})
}

func FuzzFormats(f *testing.F) {
	addFixtures(f, "x.*")
	for _, s := range signatures {
		f.Add([]byte(s.start))
		f.Add(append(fixture(f, "8bit.flac"), s.start...))
	}
	f.Fuzz(survives)
}
