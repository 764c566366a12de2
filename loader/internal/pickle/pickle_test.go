package pickle

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Files from torch.save are compared with PyTorch's tensors in package loader.

// archive returns a file in the zip format, with one storage of 16 bytes under the key "0".
func archive(tb testing.TB, pickle, byteOrder string, method uint16) []byte {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	members := map[string]string{"data.pkl": pickle, "byteorder": byteOrder, "data/0": "0123456789abcdef"}
	for name, contents := range members {
		record, err := w.CreateHeader(&zip.FileHeader{Name: "archive/" + name, Method: method})
		if err == nil {
			_, err = record.Write([]byte(contents))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

// floats pickles a view of the storage, given its pickled offset, shape and strides.
func floats(layout string) string {
	return "ctorch._utils\n_rebuild_tensor\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x04tQ" + layout + "tR"
}

func stateDict(value string) string { return "\x80\x02}U\x01w" + value + "s." }

// python2 is an OrderedDict as a list of pairs, whose tensor is the last three floats.
var python2 = "\x80\x02ccollections\nOrderedDict\n]](U\x01w" + floats("K\x01\x8a\x01\x03\x85K\x01\x85") + "ea\x85R."

func TestAPickleFromPython2(t *testing.T) {
	arrays, err := Parse(archive(t, python2, "little", zip.Store))
	if err != nil || string(arrays["w"].Data) != "456789abcdef" {
		t.Errorf("got %v, %v", arrays, err)
	}
}

func TestMalformedPickles(t *testing.T) {
	const minusOne, huge = "J\xff\xff\xff\xff", "\x8a\x08\x00\x00\x00\x00\x00\x00\x00\x40"
	const manyPairs = "ccollections\nOrderedDict\nq\x00]q\x01]("
	for pickle, want := range map[string]string{
		stateDict(floats("K\x01K\x04\x85K\x01\x85")):            "does not fit",
		stateDict(floats(minusOne + "K\x01\x85K\x01\x85")):      "does not fit",
		stateDict(floats("K\x03K\x02\x85" + minusOne + "\x85")): "does not fit",
		stateDict(floats("K\x00K\x05\x85" + huge + "\x85")):     "does not fit",
		stateDict(floats("K\x00" + huge + "\x85K\x00\x85")):     "does not fit",
		stateDict(floats("K\x00K\x01\x85)")):                    "does not fit",
		"cbuiltins\nprint\n)R.":                                 `"builtins.print"`,
		"\x8c\x08builtins\x8c\x05print\x93)R.":                  `"builtins.print"`,
		"(ibuiltins\nprint\n.":                                  "instruction 0x69",
		"X\xff\xff\xff\xff":                                     "cut short",
		"h\x00.":                                                "has not made",
		"t.":                                                    "has not begun",
		strings.Repeat("(", maxSteps+1):                         "instructions",
		manyPairs + strings.Repeat("h\x01", 2000) + "e\x85q\x02" + strings.Repeat("h\x00h\x02R", 2000): "instructions",
	} {
		if _, err := Parse(archive(t, pickle, "little", zip.Store)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want an error with %q", pickle, err, want)
		}
	}
	for want, file := range map[string][]byte{
		"big-endian": archive(t, python2, "big", zip.Store), "compressed": archive(t, python2, "little", zip.Deflate),
	} {
		if _, err := Parse(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// FuzzParse takes its input as a file, and as the pickle inside one, where a checksum would stop most changes.
func FuzzParse(f *testing.F) {
	names, _ := filepath.Glob("../../../tests/testdata/pickle/[c-v]*.bin")
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte(python2))
	f.Add([]byte(stateDict(floats("K\x00K\x02K\x02\x86K\x01K\x02\x86"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, archive(t, string(data), "little", zip.Store)} {
			arrays, _ := Parse(file)
			for name, a := range arrays {
				size := 0
				err := a.Each(func(piece []byte) error { size += len(piece); return nil })
				if err != nil || size != a.Bytes() {
					t.Errorf("%q of shape %v has %d bytes: %v", name, a.Shape, size, err)
				}
			}
		}
	})
}
