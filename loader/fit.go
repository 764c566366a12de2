package loader

import (
	"fmt"

	"github.com/wick/wick/internal/hostmemory"
)

var measureMemory = hostmemory.Measure

// checkFit refuses weights that the host would be killed for holding: those that cannot stay in their files.
func (w *Weights) checkFit() error {
	needed, largest := 0, 0
	for _, a := range w.arrays {
		if a.Computed() || a.DType.IsQuantized() && !w.inPlace {
			needed += a.Bytes()
		}
		if a.Computed() {
			largest = max(largest, a.Bytes()) // It is held twice while it is converted.
		}
	}
	if most := measureMemory().Most; needed+largest > most {
		return fmt.Errorf("the weights that are converted as they load need %.1f MB of memory, and %.1f MB are available; "+
			"use a GGUF file, which infer quantize writes and which need not fit", float64(needed+largest)/1e6, float64(most)/1e6)
	}
	return nil
}
