package tests

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tensor"
)

// The adapters and their logits come from PEFT, through reference/lora.py.
func TestLoRAMatchesPEFT(t *testing.T) {
	var bases map[string]string
	must(0, json.Unmarshal(must(os.ReadFile("testdata/lora/bases.json")), &bases))
	for name, base := range bases {
		t.Run(name, func(t *testing.T) {
			dev, adapter := device.CPU(), loader.LoRA("testdata/lora/"+name)
			want := must(loader.LoadTensors("testdata/lora/"+name+"/expected.safetensors", dev))
			merged := openCheckpoint(t, "../weights/"+base, adapter)
			baseFile := must(saveAsGGUF(t, openCheckpoint(t, "../weights/"+base)))
			together := t.TempDir()
			must(0, os.CopyFS(together, os.DirFS("../weights/"+base)))
			must(0, os.CopyFS(together, os.DirFS("testdata/lora/"+name)))
			for form, c := range map[string]*loader.Checkpoint{
				"into safetensors": merged,
				"in its folder":    openCheckpoint(t, together),
				"saved as GGUF":    must(saveAsGGUF(t, merged)),
				"into GGUF":        openCheckpoint(t, baseFile.Name(), adapter),
			} {
				config, weights := checkpointFiles(t, c)
				got := lastLogits(config, weights, dev, tensor.ToSlice[int](want["ids"]))
				requireWithin(t, form, got, tensor.ToSlice[float32](want["last"]), logitTolerance)
			}
		})
	}
}
