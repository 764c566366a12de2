package tests

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func init() { deviceChecks["close"] = checkClose }

// checkClose checks whose weights Close takes: those that the task loaded, and not those that it was given.
func checkClose(t *testing.T, dev *device.Device) {
	const name, weight = "../weights/tiny-llama", "model.layers.0.mlp.up_proj.weight"
	checkpoint := openCheckpoint(t, name, loader.Quantize("q8_0"))
	var kept *tensor.Tensor
	load := func(p nn.Params, c *llama.Config) *llama.Model {
		kept = p.Get(weight, must(must(checkpoint.Weights(t.Context())).Tensor(weight, dev)).Shape()...)
		return llama.Load(p, c)
	}
	use := func() error { return tensor.Try(func() { kept.To(tensor.F32) }) }

	opened := must(pipeline.OpenGenerator(t.Context(), name,
		pipeline.Device(dev), pipeline.Quantize("q8_0"), pipeline.Architecture(llama.ParseConfig, load)))
	if err := errors.Join(use(), opened.Close(), opened.Close()); err != nil || !errors.Is(use(), fs.ErrClosed) {
		t.Errorf("closing gave %v, and using a weight after that %v", err, use())
	}

	config := must(llama.ParseConfig(must(checkpoint.Config(t.Context()))))
	model := must(nn.Load(must(checkpoint.Weights(t.Context())), dev, func(p nn.Params) *llama.Model {
		return load(p, config)
	}))
	given := must(pipeline.NewGenerator(model, opened.Tokenizer(), dev))
	if err := errors.Join(given.Close(), checkpoint.Close(), use()); err != nil {
		t.Errorf("a user's own quantised weight: %v", err)
	}
}

func TestCloseGivesWeightsBack(t *testing.T) {
	const width = 1 << 15 // of the feed-forward layers, which are then most of the model
	dir, cpu := t.TempDir(), device.CPU()
	must(0, os.CopyFS(dir, os.DirFS("../weights/tiny-llama")))
	file, config := filepath.Join(dir, "model.safetensors"), filepath.Join(dir, "config.json")
	weights := must(loader.LoadTensors(file, cpu))
	for name, w := range weights {
		if strings.Contains(name, "down_proj") {
			weights[name] = tensor.Zeros(cpu, tensor.F16, w.Dim(0), width)
		} else if strings.Contains(name, "mlp") {
			weights[name] = tensor.Zeros(cpu, tensor.F16, width, w.Dim(1))
		}
	}
	must(0, loader.SaveTensors(file, weights))
	size := regexp.MustCompile(`("intermediate_size": *)\d+`)
	must(0, os.WriteFile(config, size.ReplaceAll(must(os.ReadFile(config)), fmt.Append(nil, "${1}", width)), 0o600))
	requireFlatMemory(t, dir)
}

func TestRealCloseGivesWeightsBack(t *testing.T) {
	requireRealModels(t)
	requireFlatMemory(t, "HuggingFaceTB/SmolLM2-135M-Instruct")
}

// requireFlatMemory opens a model in Q8_0, runs it and closes it, twenty times, beside one that stays open on the same
// device. The collector is off, and every model stays reachable, so that no collection could free its weights.
func requireFlatMemory(t *testing.T, name string) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	file := must(saveAsGGUF(t, openCheckpoint(t, name, loader.Quantize("q8_0")))).Name()
	size, dev := int(must(os.Stat(file)).Size()), device.CPU()
	defer dev.Close()
	var reachable []*llama.Model
	keep := pipeline.Architecture(llama.ParseConfig, func(p nn.Params, c *llama.Config) *llama.Model {
		reachable = append(reachable, llama.Load(p, c))
		return reachable[len(reachable)-1]
	})
	open := func() *pipeline.Generator {
		return must(pipeline.OpenGenerator(t.Context(), file, pipeline.Device(dev), keep))
	}
	answer := func(g *pipeline.Generator) pipeline.Token {
		pieces := g.Generate(t.Context(), "The", pipeline.MaxTokens(1), pipeline.Temperature(0), pipeline.LogProbs(0))
		return must(pipeline.Collect(pieces)).Pieces[0].Token
	}
	neighbour := open()
	defer neighbour.Close()
	want := answer(neighbour)

	debug.FreeOSMemory()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var resident, heap, freed []int
	for range 20 {
		g := open()
		if got := answer(g); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
		before, collections := residentBytes(), readMemStats().NumGC
		must(0, g.Close())
		after, stats := residentBytes(), readMemStats()
		if stats.NumGC != collections {
			t.Fatal("Close ran the collector")
		}
		resident, freed = append(resident, after), append(freed, before-after)
		heap = append(heap, int(stats.HeapSys-stats.HeapReleased))
	}
	growth, heapGrowth := resident[19]-resident[0], heap[19]-heap[0]
	t.Logf("%d MiB of weights; each Close freed %d or more; memory went from %d to %d, and the heap from %d to %d",
		size>>20, slices.Min(freed)>>20, resident[0]>>20, resident[19]>>20, heap[0]>>20, heap[19]>>20)
	if slices.Min(freed) < size*8/10 || growth-max(heapGrowth, 0) > size/2 {
		t.Error("the weights were not given back")
	}
	if got := answer(neighbour); got != want {
		t.Errorf("the other model now gives %v, not %v", got, want)
	}
	runtime.KeepAlive(reachable)
}

func readMemStats() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return stats
}

// residentBytes returns the process's resident memory, but for that of files.
func residentBytes() int {
	var total, resident, files int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &total, &resident, &files))
	return (resident - files) * os.Getpagesize()
}
