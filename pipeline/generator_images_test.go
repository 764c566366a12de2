package pipeline_test

import (
	"context"
	"errors"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

const (
	seeingModel = "../weights/tiny-gemma3-vision"
	catPicture  = "../tests/testdata/pictures/cat.png"
)

func black(width, height int) image.Image { return image.NewGray(image.Rect(0, 0, width, height)) }

func openSeeing(t *testing.T, name string, opts ...pipeline.Option) *pipeline.Generator {
	g := succeed(pipeline.OpenGenerator(t.Context(), name, append(opts, pipeline.KVDType(tensor.F32))...))
	t.Cleanup(func() { g.Close() })
	return g
}

func askAbout(ctx context.Context, g *pipeline.Generator, text string, images ...image.Image) (pipeline.Answer, error) {
	messages := []pipeline.Message{{Role: "user", Content: text, Images: images}}
	return pipeline.Collect(g.Chat(ctx, messages, pipeline.MaxTokens(3), pipeline.LogProbs(0)))
}

func TestAPictureIsEncodedOnce(t *testing.T) {
	dev := device.CPU()
	g := openSeeing(t, seeingModel, pipeline.Device(dev))
	encodings := func(text string, images ...image.Image) (calls int, answer pipeline.Answer) {
		dev.StartProfile()
		answer = succeed(askAbout(t.Context(), g, text, images...))
		for _, timing := range dev.StopProfile() {
			if timing.Op == "Conv2d" {
				calls = timing.Calls
			}
		}
		return calls, answer
	}
	cat, changed := succeed(vision.ReadFile(catPicture)), succeed(vision.ReadFile(catPicture))
	copy(changed.Pix, slices.Repeat([]byte{0xff}, 20*changed.Stride))
	file := succeed(vision.NewFile(succeed(os.ReadFile(catPicture))))
	dev.StartProfile()
	succeed(g.PromptIDs(t.Context(), pipeline.ChatInput([]pipeline.Message{{Role: "user", Images: []image.Image{cat}}})))
	if timings := dev.StopProfile(); len(timings) > 0 {
		t.Errorf("counting tokens ran %v", timings)
	}

	var answers []pipeline.Answer
	for i, c := range []struct {
		text   string
		images []image.Image
		want   int
	}{
		{"What?", []image.Image{cat}, 1},
		{"What?", []image.Image{file}, 1},
		{"What?", []image.Image{changed}, 1},
		{"Text first: \uFFFC and \uFFFC", []image.Image{succeed(vision.ReadFile(catPicture)), file}, 0},
	} {
		calls, answer := encodings(c.text, c.images...)
		if answers = append(answers, answer); calls != c.want {
			t.Errorf("question %d encoded %d pictures, want %d", i, calls, c.want)
		}
	}
	checkSameAnswer(t, answers[1], answers[0])
	if got := answers[2]; got.CachedTokens > 10 || got.Pieces[0].Token == answers[0].Pieces[0].Token {
		t.Errorf("another picture took %d cached tokens, and gave %v", got.CachedTokens, got.Pieces[0].Token)
	}
}

func TestTextDoesNotLoadTheTower(t *testing.T) {
	dir := t.TempDir()
	succeed(0, os.CopyFS(dir, os.DirFS(seeingModel)))
	config := filepath.Join(dir, "config.json")
	wrong := strings.Replace(string(succeed(os.ReadFile(config))), `_size": 24`, `_size": 25`, 1)
	succeed(0, os.WriteFile(config, []byte(wrong), 0o600))
	g := openSeeing(t, dir)
	succeed(askAbout(t.Context(), g, "Hello"))
	_, err := askAbout(t.Context(), g, "", black(9, 9))
	if err == nil || !strings.Contains(err.Error(), "mlp.fc1") {
		t.Errorf("with a picture: got %v", err)
	}
}

func TestPicturesThatCannotBeSeen(t *testing.T) {
	small := black(9, 9)
	cut := succeed(vision.NewFile(succeed(os.ReadFile(catPicture))[:500]))
	for _, c := range []struct {
		model, text string
		images      []image.Image
		kind        error
		want        string
	}{
		{"tiny-llama", "", []image.Image{small}, pipeline.ErrInvalidInput, "does not see images"},
		{"tiny-qwen35", "", []image.Image{small}, pipeline.ErrInvalidInput, "preprocessor_config.json"},
		{"tiny-smolvlm", "an <image> tag", []image.Image{small}, pipeline.ErrInvalidInput, "has the text <image>"},
		{"tiny-smolvlm", "", []image.Image{nil}, pipeline.ErrInvalidInput, "nil"},
		{"tiny-smolvlm", "", []image.Image{small, &image.Gray{}}, pipeline.ErrInvalidInput, "image 2: a picture of 0×0"},
		{"tiny-smolvlm", "", []image.Image{image.Black}, pipeline.ErrInvalidInput, "over the limit"},
		{"tiny-smolvlm", "", []image.Image{cut}, pipeline.ErrInvalidInput, "image 1"},
		{"tiny-smolvlm", "", slices.Repeat([]image.Image{small}, 99), pipeline.ErrTooLong, "send fewer"},
		{"tiny-qwen35-vision", "", []image.Image{black(201, 1)}, pipeline.ErrInvalidInput, "200 times"},
	} {
		_, err := askAbout(t.Context(), openSeeing(t, "../weights/"+c.model), c.text, c.images...)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.model, err, c.want)
		}
	}

	g := openSeeing(t, seeingModel, pipeline.ChatTemplate("{{ messages[0].role }}"))
	if _, err := askAbout(t.Context(), g, "", small); !errors.Is(err, pipeline.ErrInvalidInput) {
		t.Errorf("a template that drops the picture: got %v", err)
	}
	g = openSeeing(t, seeingModel)
	g.Close()
	if _, err := askAbout(t.Context(), g, "", small); !errors.Is(err, pipeline.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}

func TestPicturesOfAnyShapeFitTheirPlaces(t *testing.T) {
	for _, model := range []string{"smolvlm", "gemma4-unified", "qwen35-vision"} {
		g := openSeeing(t, "../weights/tiny-"+model)
		for _, size := range []image.Point{{1, 1}, {1, 190}, {3000, 15}, {1, 5000}} {
			_, err := askAbout(t.Context(), g, "", image.NewNRGBA(image.Rectangle{Max: size}.Add(image.Pt(-5, 7))))
			if err != nil && !strings.Contains(err.Error(), "200 times") {
				t.Errorf("%s, %v: %v", model, size, err)
			}
		}
	}
}

// The template has no place for tools, so their results become a message of the user's.
func TestAToolsPictureReachesTheModel(t *testing.T) {
	g := openSeeing(t, seeingModel)
	ids := succeed(g.PromptIDs(t.Context(), pipeline.ChatInput([]pipeline.Message{
		{Role: "user", Content: "Look"},
		{Role: "assistant", ToolCalls: []pipeline.ToolCall{{ID: "1", Name: "screenshot"}}},
		{Role: "tool", ToolCallID: "1", Content: "Here: \uFFFC", Images: []image.Image{black(9, 9)}},
	})))
	var text strings.Builder
	for _, id := range ids {
		text.Write(g.Tokenizer().TokenBytes(id))
	}
	if !strings.Contains(text.String(), "Here:\n\n<start_of_image>") {
		t.Errorf("got %q", &text)
	}
}
