package packed

import (
	"fmt"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// ScaleGGUF turns the FP8 and NVFP4 matrices of a GGUF model into Q8_0. A tensor beside each has its scale, or one for
// each of its experts, unless that is 1.
func ScaleGGUF(arrays array.Set) error {
	for name, a := range arrays {
		if !a.Unscaled {
			continue
		}
		module, d := strings.TrimSuffix(name, ".weight"), dtype.Q8_0
		if _, fits := array.Size(d, a.Shape); !fits {
			d = a.DType
		}
		scales, ok := arrays[module+".scale"]
		if !ok {
			scales = array.Vector([]float32{1})
		}
		scaled, err := scale(a, scales, nil, d)
		if err != nil {
			return fmt.Errorf("%s.scale: %w", module, err)
		}
		arrays[name] = scaled
		delete(arrays, module+".scale")
		delete(arrays, module+".input_scale") // Activations are not rounded to these types.
	}
	return nil
}
