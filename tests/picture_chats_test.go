package tests

import (
	"encoding/json"
	"fmt"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

const pictureChats = "testdata/picture_chats/"

// A pictureChat is a conversation, and what transformers answered.
type pictureChat struct {
	Chat []struct {
		Role, Content string
		Pictures      []struct {
			File string
			Box  [4]int
		}
	}
	Prompt, Answer []int
	Likeliest      []float64 // the four greatest log-probabilities in each place of the answer
}

// A seededChats is a checkpoint, with changes to its text_config and its image processor.
type seededChats struct {
	Checkpoint      string
	Text, Processor map[string]any
	Answers         []pictureChat
}

func readPictureChats[T any](file string) (cases []T) {
	must(0, json.Unmarshal(must(os.ReadFile(pictureChats+file)), &cases))
	return cases
}

func (c pictureChat) messages() (messages []pipeline.Message) {
	for _, m := range c.Chat {
		message := pipeline.Message{Role: m.Role, Content: m.Content}
		for _, p := range m.Pictures {
			box := image.Rect(p.Box[0], p.Box[1], p.Box[2], p.Box[3])
			message.Images = append(message.Images, must(vision.ReadFile("testdata/pictures/"+p.File)).SubImage(box))
		}
		messages = append(messages, message)
	}
	return messages
}

func (c pictureChat) check(t *testing.T, g *pipeline.Generator, tolerance float64) pipeline.Answer {
	t.Helper()
	pieces := g.Chat(t.Context(), c.messages(), pipeline.MaxTokens(len(c.Answer)), pipeline.LogProbs(4))
	answer, err := pipeline.Collect(pieces)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(answer.PromptIDs, c.Prompt) {
		t.Fatalf("got the prompt %v, want %v", answer.PromptIDs, c.Prompt)
	}
	var ids []int
	var likeliest []float64
	for _, piece := range answer.Pieces {
		ids = append(ids, piece.Token.ID)
		for _, token := range piece.Top {
			likeliest = append(likeliest, token.LogProb)
		}
	}
	if !slices.Equal(ids, c.Answer) {
		t.Errorf("got the answer %v, want %v", ids, c.Answer)
	}
	requireWithin(t, "log-probabilities", likeliest, c.Likeliest, tolerance)
	return answer
}

func (c seededChats) isChanged() bool { return len(c.Text)+len(c.Processor) > 0 }

func (c seededChats) folder(t *testing.T) string {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("../weights/"+c.Checkpoint)))
	change := func(file, key string, changes map[string]any) {
		var settings map[string]any
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, file))), &settings))
		maps.Copy(settings[key].(map[string]any), changes)
		must(0, os.WriteFile(filepath.Join(dir, file), must(json.Marshal(settings)), 0o600))
	}
	change("config.json", "text_config", c.Text)
	change("processor_config.json", "image_processor", c.Processor)
	return dir
}

func openExact(t *testing.T, name string, opts ...pipeline.Option) *pipeline.Generator {
	t.Helper()
	g, err := pipeline.OpenGenerator(t.Context(), name, append(opts, pipeline.KVDType(tensor.F32))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.Close() })
	return g
}

// The prompts are longer than the scheduler's chunks, and Gemma's spans than its windows.
func init() {
	deviceChecks["picture chats"] = func(t *testing.T, dev *device.Device) {
		for i, c := range readPictureChats[seededChats]("seeded.json") {
			if !dev.IsCPU() { // A simulated GPU is slow: it gets each family's shortest chat with a picture.
				if c.Answers = c.Answers[:1]; c.isChanged() != (c.Checkpoint == "tiny-gemma4-vision") {
					continue
				}
			}
			t.Run(fmt.Sprint(c.Checkpoint, "-", i), func(t *testing.T) {
				g := openExact(t, c.folder(t), pipeline.Device(dev))
				for _, chat := range c.Answers {
					chat.check(t, g, logitTolerance)
				}
			})
		}
	}
}

// One folder holds all the files, so each model has to find its own projector.
func TestPictureChatsFromLlamaCppsConverter(t *testing.T) {
	for _, c := range slices.DeleteFunc(readPictureChats[seededChats]("seeded.json"), seededChats.isChanged) {
		t.Run(c.Checkpoint, func(t *testing.T) {
			c.Answers[0].check(t, openExact(t, pictureChats+c.Checkpoint+".gguf"), logitTolerance)
		})
	}
}

// Requests that run together cut each other's prompts in other places, and start from each other's caches.
func TestPictureChatsInABatch(t *testing.T) {
	for _, c := range readPictureChats[seededChats]("seeded.json") {
		if c.Checkpoint != "tiny-gemma3-vision" || c.isChanged() {
			continue
		}
		g := openExact(t, "../weights/"+c.Checkpoint)
		for _, chat := range slices.Repeat(c.Answers, 3) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				chat.check(t, g, logitTolerance)
			})
		}
	}
}

func TestRealSmolVLM(t *testing.T) {
	requireRealModels(t)
	g, chats := openExact(t, "HuggingFaceTB/SmolVLM-256M-Instruct"), readPictureChats[pictureChat]("published.json")
	chats[0].check(t, g, 1e-3)
	if answer := chats[1].check(t, g, 1e-3); answer.CachedTokens < len(chats[0].Prompt) {
		t.Errorf("the second question found %d of the first's %d tokens", answer.CachedTokens, len(chats[0].Prompt))
	}
}

// The file has only the text half, and so takes the projector that llama.cpp's converter made.
func TestAWrittenGGUFFileSeesWithAProjector(t *testing.T) {
	for _, c := range slices.DeleteFunc(readPictureChats[seededChats]("seeded.json"), seededChats.isChanged) {
		t.Run(c.Checkpoint, func(t *testing.T) {
			checkpoint := must(loader.Open(t.Context(), "../weights/"+c.Checkpoint))
			file := filepath.Join(t.TempDir(), "m.gguf")
			defer checkpoint.Close()
			if err := checkpoint.SaveGGUF(t.Context(), file, loader.GGUFOptions{}); err != nil {
				t.Fatal(err)
			}
			g := openExact(t, file, pipeline.Projector(pictureChats+"mmproj-"+c.Checkpoint+".gguf"))
			c.Answers[0].check(t, g, logitTolerance)
		})
	}
}
