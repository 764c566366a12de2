package audio

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// The samples of each whole fixture are those of libsndfile, as TestFilesMatchLibsndfile shows.
func samplesOf(t *testing.T, names ...string) (all []float32) {
	for _, name := range names {
		_, samples := decodeAll(t, fixture(t, name))
		all = append(all, samples...)
	}
	return all
}

func requireSamples(t *testing.T, what string, file []byte, want []float32) {
	t.Helper()
	if r, got := decodeAll(t, file); !slices.Equal(got, want) || r.Truncated() {
		t.Errorf("%s: %d samples, truncated %v; want these %d", what, len(got), r.Truncated(), len(want))
	}
	trickle, err := NewReader(iotest.OneByteReader(bytes.NewReader(file)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ReadAll(trickle); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s, a byte at a time: %d samples and error %v; want these %d", what, len(got), err, len(want))
	}
}

// flacFrames returns a file without its metadata.
func flacFrames(file []byte) []byte {
	for file = file[4:]; ; {
		last := file[0]&0x80 != 0
		if file = file[4+binary.BigEndian.Uint32(file)&0xffffff:]; last {
			return file
		}
	}
}

// tags hold what looks like sound, as cover art may.
func tags(t testing.TB) map[string][]byte {
	art := slices.Concat(fixture(t, "intensity-48000.mp3")[:1016], []byte("fLaC\x00\x00\x00\x22"))
	ape := func(flags byte) []byte {
		return append([]byte("APETAGEX\xd0\x07\x00\x00\x20\x04\x00\x00\x01\x00\x00\x00\x00\x00\x00"), flags, 0, 0, 0, 0, 0, 0, 0, 0)
	}
	return map[string][]byte{
		"ID3v1": append([]byte("TAGTitle\x00"), make([]byte, 119)...),
		"ID3v2": append([]byte("ID3\x04\x00\x00\x00\x00\x08\x00"), art...),
		"APE":   slices.Concat(ape(0xa0), art, ape(0x80)),
	}
}

func TestTagsAreSkipped(t *testing.T) {
	for _, name := range []string{"44100.mp3", "24bit.flac", "piped.flac", "s16le.wav"} {
		file, want := fixture(t, name), samplesOf(t, name)
		for kind, tag := range tags(t) {
			requireSamples(t, kind+" around "+name, slices.Concat(tag, file, tag), want)
			requireSamples(t, kind+" between two of "+name, slices.Concat(file, tag, tag, file), samplesOf(t, name, name))
		}
		requireSamples(t, "stray bytes after "+name, slices.Concat(file, make([]byte, 99), []byte("LYRICSBEGIN")), want)
	}
}

func TestJoinedFilesAreReadInTurn(t *testing.T) {
	for _, names := range [][]string{
		{"24bit.flac", "24bit.flac"}, {"piped.flac", "mono.flac", "8bit.flac"},
		{"s16le.wav", "s16le.wav"}, {"piped.wav", "f32le.wav", "piped-rf64.wav", "big-endian.wav", "six-channels.wav"},
		{"16000.mp3", "16000.mp3"}, {"mono.mp3", "16000.mp3", "mono.mp3"},
		{"8000.mp3", "u8.wav", "24bit.flac", "8000.mp3", "mono.flac", "alaw.wav", "8000.mp3"},
	} {
		var file []byte
		for _, name := range names {
			file = append(file, fixture(t, name)...)
		}
		requireSamples(t, strings.Join(names, " + "), file, samplesOf(t, names...))
	}
}

func TestFLACGoesOnWithOtherChannels(t *testing.T) {
	for _, names := range [][]string{{"24bit.flac", "mono.flac"}, {"mono.flac", "24bit.flac"}, {"piped.flac", "mono.flac"}} {
		file := slices.Concat(fixture(t, names[0]), flacFrames(fixture(t, names[1])))
		requireSamples(t, strings.Join(names, " + the frames of "), file, samplesOf(t, names...))
	}
}

func TestAPartThatWasCutShortIsReported(t *testing.T) {
	file, whole := fixture(t, "s16le.wav"), samplesOf(t, "s16le.wav")
	r, got := decodeAll(t, slices.Concat(file[:len(file)-41], file))
	if !slices.Equal(got, slices.Concat(whole[:len(whole)-11], whole)) || !r.Truncated() {
		t.Errorf("%d samples, truncated %v", len(got), r.Truncated())
	}
	if r, got = decodeAll(t, slices.Concat(file, file[:20])); !slices.Equal(got, whole) || !r.Truncated() {
		t.Errorf("with half a header: %d samples, truncated %v", len(got), r.Truncated())
	}
}

func TestChangesThatCannotBeReadAreNamed(t *testing.T) {
	flac, frames := fixture(t, "24bit.flac"), func(name string) []byte { return flacFrames(fixture(t, name)) }
	for _, c := range []struct {
		cause         string
		first, second []byte
	}{
		{"changes from 8000 to 24000 Hz", flac, frames("24khz.flac")},
		{"changes from 8000 to 24000 Hz", flac, fixture(t, "24khz.flac")},
		{"changes from 16000 to 8000 Hz", fixture(t, "16000.mp3"), fixture(t, "8000.mp3")},
		{"changes from 44100 to 48000 Hz", fixture(t, "44100.mp3"), fixture(t, "intensity-48000.mp3")},
		{"changes from 16000 to 8000 Hz", riff(formatChunk(wavInteger, 1, 16000, 2, 16), chunk("data", 0, halves)), fixture(t, "u8.wav")},
		{"changes from 24 to 8 bits", flac, frames("8bit.flac")},
		{"joined on: Ogg Vorbis", flac, fixture(t, "x.ogg")},
		{"changes to MP2", fixture(t, "16000.mp3"), fixture(t, "x.mp2")},
		{"joined on: Apple Lossless", fixture(t, "u8.wav"), fixture(t, "x.m4a")},
		{"joined on: ADPCM", flac, fixture(t, "adpcm.wav")},
		{"damaged FLAC frame", fixture(t, "piped.flac"), slices.Concat(frames("24bit.flac")[1:], frames("24bit.flac"))},
	} {
		if err := decodeError(bytes.NewReader(slices.Concat(c.first, c.second))); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %s", err, c.cause)
		}
	}
}
