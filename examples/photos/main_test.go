package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const pictures = "../../tests/testdata/pictures/"

func cosine(a, b []float64) float64 {
	var ab, aa, bb float64
	for i := range a {
		ab, aa, bb = ab+a[i]*b[i], aa+a[i]*a[i], bb+b[i]*b[i]
	}
	return ab / math.Sqrt(aa*bb)
}

func TestPhotosAreRankedByTransformersCosines(t *testing.T) {
	type model struct {
		Model                string
		Vectors, TextVectors [][]float64
	}
	var recorded struct {
		Pictures, Texts []string
		Models          []model
	}
	data, err := os.ReadFile(pictures + "tiny.json")
	if err = errors.Join(err, json.Unmarshal(data, &recorded)); err != nil {
		t.Fatal(err)
	}
	isSigLIP := func(m model) bool { return m.Model == "weights/tiny-siglip" }
	siglip := recorded.Models[slices.IndexFunc(recorded.Models, isSigLIP)]

	folder := t.TempDir()
	err = errors.Join(
		os.CopyFS(filepath.Join(folder, "trip"), os.DirFS(pictures)),
		os.CopyFS(filepath.Join(folder, ".thumbnails"), os.DirFS(pictures)),
		os.WriteFile(filepath.Join(folder, "BROKEN.JPG"), []byte("\xff\xd8\xff"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	query := siglip.TextVectors[0]
	cosines := []float64{cosine(siglip.Vectors[0], query), cosine(siglip.Vectors[1], query)}
	var want []string
	for i, name := range recorded.Pictures {
		want = append(want, fmt.Sprintf("%.3f\t%s\n", cosines[i], filepath.Join(folder, "trip", name)))
	}
	if cosines[1] > cosines[0] {
		slices.Reverse(want)
	}

	var out, warnings strings.Builder
	log.SetOutput(&warnings)
	defer log.SetOutput(os.Stderr)
	err = run(t.Context(), &out, "../../"+siglip.Model, 5, folder, recorded.Texts[:1])
	if err != nil || out.String() != strings.Join(want, "") || !strings.Contains(warnings.String(), "BROKEN.JPG") {
		t.Errorf("got %q, %q and %v; want %q", out.String(), warnings.String(), err, want)
	}
	for model, cause := range map[string]string{"tiny-bert": "no pictures", "tiny-dinov2": "no texts"} {
		err := run(t.Context(), &out, "../../weights/"+model, 5, folder, recorded.Texts)
		if !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: %v", model, err)
		}
	}
}
