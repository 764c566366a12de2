package optest

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/wick/wick/tensor"
)

//go:embed testdata
var testdata embed.FS

// An array is a tensor as the suite exchanges it with Python.
type array struct {
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
	Data  []byte `json:"data"`
}

func arrayOf(t *T) array { return array{t.DType().String(), append([]int{}, t.Shape()...), t.Bytes()} }

// An outcome is what PyTorch did with a case.
type outcome struct {
	Outputs []array `json:"outputs"`
	Error   string  `json:"error"`
}

// Export writes every subject's cases and their inputs as JSON, for tests/reference/ops.py.
func Export(w io.Writer) error {
	type exported struct {
		Name   string  `json:"name"`
		Torch  string  `json:"torch"`
		Inputs []array `json:"inputs"`
	}
	all := map[string][]exported{}
	for group := range groups {
		for _, c := range casesOf(group) {
			e := exported{c.String(), c.torch, []array{}}
			for i, in := range c.inputs {
				e.Inputs = append(e.Inputs, arrayOf(in.tensor(host, i)))
			}
			all[group] = append(all[group], e)
		}
	}
	return json.NewEncoder(w).Encode(all)
}

func loadRecording(group string) (outcomes map[string]outcome, err error) {
	packed, err := testdata.ReadFile("testdata/" + group + ".json.gz")
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(text).Decode(&outcomes)
	return outcomes, err
}

// tolerances bounds |got - want| / (1 + |want|): a unit in the last place for the half types, and a few dozen for
// the others, whose sums are taken in another order than PyTorch's. Types that are not listed must be exact.
var tolerances = map[tensor.DType]float64{tensor.F16: 0x1p-10, tensor.BF16: 0x1p-7, tensor.F32: 3e-6, tensor.F64: 1e-14}

func (a array) matches(want array, tolerance float64) error {
	if a.DType != want.DType || !slices.Equal(a.Shape, want.Shape) {
		return fmt.Errorf("is %s%v, not %s%v", a.DType, a.Shape, want.DType, want.Shape)
	}
	if bytes.Equal(a.Data, want.Data) {
		return nil
	}
	d := tensor.Bool
	for d.String() != a.DType {
		d++
	}
	got, wanted := tensor.FromBytes(host, d, a.Data, a.Shape...), tensor.FromBytes(host, d, want.Data, a.Shape...)
	if !d.IsFloat() {
		return fmt.Errorf("is\n%v\nnot\n%v", got, wanted)
	}
	if tolerance == 0 {
		tolerance = tolerances[d]
	}
	xs, ys := tensor.ToSlice[float64](got), tensor.ToSlice[float64](wanted)
	for i, y := range ys {
		if x := xs[i]; x != y && (!math.IsNaN(x) || !math.IsNaN(y)) && !(math.Abs(x-y)/(1+math.Abs(y)) <= tolerance) {
			return fmt.Errorf("element %d is %v, not %v", i, x, y)
		}
	}
	return nil
}
