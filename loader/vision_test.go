package loader_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hubtest"
)

const pictureChats = "../tests/testdata/picture_chats/"

func converted(name string) string { return string(must(os.ReadFile(pictureChats + name + ".gguf"))) }

func TestAProjectorIsDownloadedForImagesOrByPull(t *testing.T) {
	model := files{
		"m-Q4_K_M.gguf": converted("tiny-smolvlm"), "mmproj-m-f16.gguf": converted("mmproj-tiny-smolvlm"),
		"mmproj-m-Q8_0.gguf": "not this one", "mmproj-m-f32.gguf": "nor this",
	}
	h := model.serve(t)
	must(open(t, hubtest.Model).Weights(t.Context()))
	if requests := strings.Join(h.Requests(), "\n"); strings.Contains(requests, "mmproj") {
		t.Errorf("the text half alone sent %s", requests)
	}
	must(loader.Pull(t.Context(), hubtest.Model))
	h.Stop()
	weights := must(must(open(t, hubtest.Model, loader.Offline()).Vision(t.Context())).Weights(t.Context()))
	if !slices.Contains(weights.Names(), "connector.modality_projection.proj.weight") {
		t.Errorf("got %v", weights.Names())
	}
}

func TestAProjectorMustSuitItsModel(t *testing.T) {
	dir := t.TempDir()
	write := func(name, contents string) string {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
		return filepath.Join(dir, name)
	}
	model := write("m.gguf", converted("tiny-smolvlm"))
	other := write("mmproj-m.gguf", converted("mmproj-tiny-gemma3-vision"))
	if _, err := open(t, model).Vision(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("beside another model's file: got %v", err)
	}
	for named, want := range map[string]string{
		other: "is for gemma3", model: "no clip.projector_type", filepath.Join(dir, "absent"): "has no absent",
		write("cut", converted("mmproj-tiny-smolvlm")[:4000]): "cut",
	} {
		_, err := open(t, model, loader.Projector(named)).Vision(t.Context())
		requireError(t, err, want)
	}
	must(open(t, model, loader.Projector(write("sha256-0a", converted("mmproj-tiny-smolvlm")))).Vision(t.Context()))
}

func TestAnEarlyProjectorsMLPsAreSwappedBack(t *testing.T) {
	// The names of a GGUF file come after their lengths.
	swap := strings.NewReplacer(
		"\x15\x00\x00\x00\x00\x00\x00\x00v.blk.0.ffn_up.weight", "\x17\x00\x00\x00\x00\x00\x00\x00v.blk.0.ffn_down.weight",
		"\x17\x00\x00\x00\x00\x00\x00\x00v.blk.0.ffn_down.weight", "\x15\x00\x00\x00\x00\x00\x00\x00v.blk.0.ffn_up.weight",
	)
	early := filepath.Join(t.TempDir(), "early.gguf")
	must(0, os.WriteFile(early, []byte(swap.Replace(converted("mmproj-tiny-smolvlm"))), 0o600))
	half := must(open(t, pictureChats+"tiny-smolvlm.gguf", loader.Projector(early)).Vision(t.Context()))
	shapes := map[string][]int{}
	for _, info := range must(half.Weights(t.Context())).Describe() {
		shapes[strings.TrimPrefix(info.Name, "vision_model.encoder.layers.")] = info.Shape
	}
	// Only the first block was changed, so mending all of them shows in the second.
	got := [][]int{shapes["0.mlp.fc1.weight"], shapes["1.mlp.fc1.weight"], shapes["1.mlp.fc1.bias"]}
	if want := [][]int{{24, 16}, {16, 24}, {16}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got the shapes %v, want %v", got, want)
	}
}
