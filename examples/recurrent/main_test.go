package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/decodertest"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
)

// The folder's weights, and the expected values, come from tests/reference/recurrent.py.
const folder = "../../weights/tiny-recurrent"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestItPassesTheSuiteOfTheBuiltInDecoders(t *testing.T) {
	checkpoint := must(loader.Open(t.Context(), folder))
	defer checkpoint.Close()
	c := must(parseConfig(must(checkpoint.Config(t.Context()))))
	r := decodertest.Open(t, "testdata/logits.safetensors", device.CPU())
	r.Model = must(nn.Load(must(checkpoint.Weights(t.Context())), r.Device, func(p nn.Params) *model { return loadModel(p, c) }))
	r.CheckOnePass(t)
	r.CheckCaches(t, c.Window)
	r.CheckScheduled(t, must(checkpoint.Tokenizer(t.Context())))
}

func TestBothAnswersAreThatOfPyTorch(t *testing.T) {
	var recorded struct {
		Tokens int
		Text   string
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/answer.json")), &recorded))
	const line = "%d of %d tokens were cached: %q\n"
	want := fmt.Sprintf(line+line, 0, recorded.Tokens, recorded.Text, recorded.Tokens-1, recorded.Tokens, recorded.Text)
	var got strings.Builder
	if err := run(t.Context(), &got, folder); err != nil || got.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, got.String(), want)
	}
}
