package vision

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// The expected values are Pillow's and transformers', recorded by tests/reference/picture_files.py.

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func recorded[Case any](t *testing.T, name string) (cases []Case) {
	t.Helper()
	if err := json.Unmarshal(fixture(t, name), &cases); err != nil || len(cases) == 0 {
		t.Fatal(name, err)
	}
	return cases
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// levels returns a picture's bytes without their alpha, which must be opaque.
func levels(t *testing.T, picture *image.RGBA) (rgb []byte) {
	t.Helper()
	if !picture.Opaque() {
		t.Error("the picture is not opaque")
	}
	for y := range picture.Rect.Dy() {
		for pixel := range slices.Chunk(row(picture, y), 4) {
			rgb = append(rgb, pixel[:3]...)
		}
	}
	return rgb
}

func TestFilesGivePillowsPixels(t *testing.T) {
	for _, c := range recorded[struct {
		Name, Digest, Sample string
		Width, Height        int
	}](t, "files.json") {
		t.Run(c.Name, func(t *testing.T) {
			picture, err := Decode(iotest.HalfReader(bytes.NewReader(fixture(t, c.Name))))
			if err != nil {
				t.Fatal(err)
			}
			if picture.Rect != image.Rect(0, 0, c.Width, c.Height) {
				t.Fatalf("the bounds are %v, want %d×%d", picture.Rect, c.Width, c.Height)
			}
			got := levels(t, picture)
			if c.Sample == "" && digest(got) != c.Digest {
				t.Error("the pixels differ")
			}
			// JPEG leaves the rounding of its transform to the decoder, and a colour adds up two channels.
			sample, _ := hex.DecodeString(c.Sample)
			for i, want := range sample {
				if difference := int(got[41*i]) - int(want); difference < -3 || difference > 3 {
					t.Fatalf("level %d is %d, want %d", 41*i, got[41*i], want)
				}
			}
		})
	}
}

func TestFormatsAreToldByContentAndOthersNamed(t *testing.T) {
	t.Chdir(func() string { // with the fixtures under misleading names
		folder := t.TempDir()
		for name, data := range map[string][]byte{
			"png.jpg": fixture(t, "photo/plain.png"), "a b.jpg": fixture(t, "x.avif"), "scan.tif": fixture(t, "jpeg.tiff"),
			"IMG_1.HEIC": []byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"), "empty.png": nil,
			"page.png": []byte("<!doctype html>"),
		} {
			if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return folder
	}())
	if _, err := ReadFile("png.jpg"); err != nil {
		t.Error(err)
	}
	for name, want := range map[string][]string{
		"IMG_1.HEIC": {"HEIC is not supported", "magick IMG_1.HEIC IMG_1.png"},
		"a b.jpg":    {"AVIF is not supported", "a b.png"},
		"scan.tif":   {"this kind of TIFF", "magick scan.tif scan.png"},
		"empty.png":  {"the file is empty"},
		"page.png":   {"not a JPEG"},
	} {
		_, err := ReadFile(name)
		for _, part := range append(want, name+": ") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s: got %v, want %q", name, err, part)
			}
		}
		if errors.Is(err, image.ErrFormat) == (name == "scan.tif") {
			t.Errorf("%s: %v is of the wrong kind", name, err)
		}
	}
}

func TestAHugePictureIsRefusedByItsHeader(t *testing.T) {
	le, be := binary.LittleEndian, binary.BigEndian
	for name, enlarge := range map[string]func(f []byte){
		"photo/plain.png": func(f []byte) {
			be.PutUint64(f[16:], 60000<<32|60000)
			be.PutUint32(f[29:], crc32.ChecksumIEEE(f[12:29]))
		},
		"photo/444.jpg":     func(f []byte) { be.PutUint32(f[bytes.Index(f, []byte("\xff\xc0"))+5:], 60000<<16|60000) },
		"photo/plain.gif":   func(f []byte) { le.PutUint32(f[6:], 60000<<16|60000) },
		"photo/plain.bmp":   func(f []byte) { le.PutUint64(f[18:], 60000<<32|60000) },
		"photo/turned.webp": func(f []byte) { copy(f[24:], "\x3f\x9c\x00\x3f\x9c\x00") }, // 40,000: WebP has 2³¹ at most
		"kinds/grey.tiff":   func(f []byte) { le.PutUint32(f[18:], 60000); le.PutUint32(f[30:], 60000) },
	} {
		file := fixture(t, name)
		enlarge(file)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Decode(bytes.NewReader(file))
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), "0000 pixels is over the limit of 120 million") {
			t.Errorf("%s: %v", name, err)
		}
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 1<<20 {
			t.Errorf("%s took %d bytes", name, taken)
		}
	}
}

func TestACutFileSaysSo(t *testing.T) {
	for _, name := range []string{"plain.png", "plain.gif", "plain.bmp", "444.jpg", "lossy.webp", "turned.tiff"} {
		file := fixture(t, "photo/"+name)
		for _, length := range []int{12, len(file) / 2} {
			if _, err := Decode(bytes.NewReader(file[:length])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%d bytes of %s: %v", length, name, err)
			}
		}
	}
}

func TestDamagedExifIsPassedOver(t *testing.T) {
	file := fixture(t, "photo/turned-6.jpg")
	start := bytes.Index(file, []byte(exifPrefix))
	for i := range 50 {
		damaged := slices.Clone(file)
		damaged[start+i] ^= 0xff
		if _, err := Decode(bytes.NewReader(damaged)); err != nil {
			t.Errorf("byte %d: %v", i, err)
		}
	}
}

func TestAFrameSmallerThanItsGIFLiesOnWhite(t *testing.T) {
	frame, err := gif.Decode(bytes.NewReader(fixture(t, "kinds/frames.gif")))
	if err != nil {
		t.Fatal(err)
	}
	file := fixture(t, "kinds/frames.gif")
	binary.LittleEndian.PutUint32(file[6:], 30<<16|40)
	picture, err := Decode(bytes.NewReader(file))
	if err != nil || picture.Rect != image.Rect(0, 0, 40, 30) {
		t.Fatal(picture.Bounds(), err)
	}
	if picture.At(3, 4) != frame.At(3, 4) || picture.RGBAAt(39, 29).G != 0xff {
		t.Errorf("got %v and %v", picture.At(3, 4), picture.At(39, 29))
	}
}

func TestACropOfAJPEGKeepsItsColours(t *testing.T) {
	whole, err := jpeg.Decode(bytes.NewReader(fixture(t, "photo/turned-2.jpg")))
	if err != nil {
		t.Fatal(err)
	}
	for _, crop := range []image.Rectangle{image.Rect(11, 7, 40, 30), image.Rect(10, 8, 41, 31)} {
		got, inner := RGB(whole.(*image.YCbCr).SubImage(crop)), crop.Inset(1) // An edge has lost a neighbour.
		want := levels(t, RGB(whole).SubImage(inner).(*image.RGBA))
		if !bytes.Equal(levels(t, got.SubImage(inner.Sub(crop.Min)).(*image.RGBA)), want) {
			t.Errorf("%v differs", crop)
		}
	}
}

func TestEveryLayoutOfYCbCrConverts(t *testing.T) {
	for ratio := range subsampling {
		for _, bounds := range []image.Rectangle{image.Rect(0, 0, 1, 1), image.Rect(3, 1, 4, 6), image.Rect(-1, -3, 2, 2)} {
			picture := image.NewYCbCr(bounds, ratio)
			got, want := RGB(picture), color.RGBAModel.Convert(picture.At(bounds.Min.X, bounds.Min.Y))
			if got.Rect.Size() != bounds.Size() || got.At(bounds.Dx()-1, bounds.Dy()-1) != want {
				t.Errorf("%v in %v: got %v, want %v", bounds, ratio, got.Pix, want)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	names, _ := filepath.Glob("testdata/kinds/*")
	for _, name := range names {
		f.Add(fixture(f, "kinds/"+filepath.Base(name)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if picture, err := Decode(bytes.NewReader(file)); err == nil && (picture.Rect.Empty() || !picture.Opaque()) {
			t.Errorf("got a picture of %v that is empty or not opaque", picture.Rect)
		}
	})
}

func BenchmarkDecodeJPEG(b *testing.B) {
	photo, _ := Decode(bytes.NewReader(fixture(b, "photo/plain.png")))
	var file bytes.Buffer
	if err := jpeg.Encode(&file, Resize(photo, 4000, 3000, Bicubic), nil); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		_, _ = Decode(bytes.NewReader(file.Bytes()))
	}
}
