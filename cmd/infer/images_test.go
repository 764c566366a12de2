package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/vision"
)

const (
	tinyViT       = "../../weights/tiny-vit"
	tinySigLIP    = "../../weights/tiny-siglip"
	tinyDETR      = "../../weights/tiny-detr"
	pictureFolder = "../../tests/testdata/pictures"
	catPicture    = pictureFolder + "/cat.png"
	coffeePicture = pictureFolder + "/coffee.png"
)

// seen is what transformers makes of coffee.png and cat.png with a model.
type seen struct {
	Model                string
	Vectors, TextVectors [][]float32
	Labels, ZeroShot     [][]pipeline.Label
	Objects              [][]pipeline.Detection
}

func seenBy(t *testing.T, model string) seen {
	var recorded struct{ Models []seen }
	data, err := os.ReadFile(pictureFolder + "/tiny.json")
	if err = errors.Join(err, json.Unmarshal(data, &recorded)); err != nil {
		t.Fatal(err)
	}
	return recorded.Models[slices.IndexFunc(recorded.Models, func(s seen) bool { return "../../"+s.Model == model })]
}

func labelLine(label pipeline.Label, path string) string {
	return fmt.Sprintf("%s\t%.4f\t%s\n", label.Name, label.Score, path)
}

func TestClassifyTakesPicturesInEveryWay(t *testing.T) {
	labels := seenBy(t, tinyViT).Labels
	coffee, cat := labels[0][0], labels[1][0]
	file, _ := os.ReadFile(catPicture)
	both := labelLine(cat, catPicture) + labelLine(coffee, coffeePicture)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"--image", catPicture, "--image", coffeePicture}, both},
		{[]string{"--image", catPicture, coffeePicture}, both},
		{[]string{"--image", pictureFolder}, strings.ReplaceAll(both, "/", string(filepath.Separator))},
		{[]string{"--image", "-"}, labelLine(cat, "-")},
		{
			[]string{"--image", catPicture, "-m", tinySigLIP, "--labels", "a cat, a cup of espresso,the sea"},
			labelLine(seenBy(t, tinySigLIP).ZeroShot[1][0], catPicture),
		},
	} {
		stdout, stderr, status := infer(t, string(file), append([]string{"classify", "-m", tinyViT}, c.args...)...)
		if stdout != c.want || stderr != "" || status != 0 {
			t.Errorf("%v: got %q, %q and status %d; want %q", c.args, stdout, stderr, status, c.want)
		}
	}
}

type embeddedInput struct {
	Index       int
	Image, Text string
	Embedding   []float32
}

func TestEmbedPrintsPicturesAndThenTexts(t *testing.T) {
	want := seenBy(t, tinySigLIP)
	isNear := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
	got := inferJSON[embeddedInput](t, "", "embed", "-m", tinySigLIP, "--dimensions", "5", "a cat", "--image", catPicture)
	if len(got) != 2 || got[0].Image != catPicture || got[1].Index != 1 || got[1].Text != "a cat" ||
		!slices.EqualFunc(got[0].Embedding, want.Vectors[1][:5], isNear) ||
		!slices.EqualFunc(got[1].Embedding, want.TextVectors[0][:5], isNear) {
		t.Errorf("got %v", got)
	}
	alone := inferJSON[embeddedInput](t, "a cat\n", "embed", "-m", tinySigLIP)
	if !slices.EqualFunc(alone[0].Embedding, want.TextVectors[0], isNear) {
		t.Errorf("without --image, got %v", alone)
	}
}

func TestABadPictureLosesNoOther(t *testing.T) {
	folder := t.TempDir()
	file, err := os.ReadFile(catPicture)
	for i := range 40 {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%02d.PNG", i)), file, 0o600))
	}
	for name, content := range map[string]string{"07.PNG": string(file[:99]), "._07.PNG": "", "notes.txt": ""} {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	stdout, stderr, status := infer(t, "", "embed", "--json", "-m", tinySigLIP, "--image", folder, "a cat")
	lines := strings.Split(stdout, "\n")
	if status != 1 || len(lines) != 41 || !strings.Contains(lines[7], `"index":8,`) ||
		!strings.Contains(lines[39], "a cat") || !strings.Contains(stderr, "07.PNG: the PNG file is cut short") ||
		!strings.Contains(stderr, "1 of 40 pictures") {
		t.Errorf("got status %d, %d lines and %q", status, len(lines), stderr)
	}
}

func TestDetectPrintsAndDrawsBoxes(t *testing.T) {
	objects := seenBy(t, tinyDETR).Objects[1]
	best, output := objects[0], filepath.Join(t.TempDir(), "boxes.png")
	threshold, box := fmt.Sprint((best.Score+objects[1].Score)/2), best.Box.Rect()
	stdout, stderr, _ := infer(t, "", "detect", "-m", tinyDETR, catPicture, "--threshold", threshold, "-o", output)
	want := labelLine(best.Label, fmt.Sprintf("%d %d %d %d\t%s", box.Min.X, box.Min.Y, box.Max.X, box.Max.Y, catPicture))
	if stdout != want {
		t.Fatalf("got %q and %q, want %q", stdout, stderr, want)
	}
	drawn, err := vision.ReadFile(output)
	original, _ := vision.ReadFile(catPicture)
	if err != nil || drawn.Rect != original.Rect {
		t.Fatal(err)
	}
	box = box.Intersect(drawn.Rect)
	if x, y := box.Max.X-1, box.Max.Y-1; drawn.At(x, y) != boxColours[0] || drawn.At(x-3, y-3) != original.At(x-3, y-3) {
		t.Errorf("the corner of the box is %v, and within it is %v", drawn.At(x, y), drawn.At(x-3, y-3))
	}
	stdout, _, _ = infer(t, "", "detect", "--json", "-m", tinyDETR, catPicture, "--threshold", "1")
	if !strings.Contains(stdout, `"objects":[]`) {
		t.Errorf("with nothing found, got %q", stdout)
	}
}

func TestMistakesWithPicturesAreExplained(t *testing.T) {
	words := strings.NewReplacer("CAT", catPicture, "TINY", "../../weights/tiny")
	for line, cause := range map[string]string{
		"classify --image absent.jpg":                                           "absent.jpg",
		"classify --image TINY-vit":                                             "has no pictures",
		"classify --image CAT words":                                            "separate runs",
		"classify --image CAT --file texts.txt":                                 "--file is for texts",
		"classify --image - --image -":                                          "only once",
		"classify -m TINY-vit --image TINY-vit/config.json":                     "not a JPEG",
		"classify -m TINY-vit words":                                            "takes pictures",
		"classify -m TINY-dinov2 --image CAT":                                   "no image-classification head",
		"classify -m TINY-siglip --image CAT":                                   "no labels of its own",
		"classify -m TINY-vit --image CAT --labels a,b":                         "both pictures and texts",
		"classify -m TINY-clip --image CAT --labels a,b --multi-label":          "against each other",
		"classify -m TINY-clip --image CAT --labels " + strings.Repeat("x", 60): "over the model's 48 tokens",
		"embed -m TINY-bert --image CAT":                                        "no pictures",
		"embed -m TINY-dinov2 words":                                            "no texts",
		"embed -m TINY-vit --image CAT --dimensions 100":                        "the model's 16",
		"detect":                     "name a picture",
		"detect CAT --threshold 50":  "between 0 and 1",
		"detect CAT -o CAT":          "is the input",
		"detect CAT -o boxes.txt":    ".png or .jpg",
		"detect CAT CAT -o both.png": "one picture",
		"detect -m TINY-vit CAT":     "choose one of type detr",
	} {
		requireFailure(t, cause, "", strings.Fields(words.Replace(line))...)
	}
}
