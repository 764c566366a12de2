package llamacpp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// A Mix gives each matrix of a model a type, as llama.cpp's quantiser does without an importance matrix.
type Mix struct {
	name     string
	fileType uint32 // general.file_type

	most      dtype.DType
	sensitive dtype.DType // for the value and down projections of about half the layers
	head      dtype.DType
}

var mixes = []Mix{
	{"q4_0", 2, dtype.Q4_0, dtype.Q4_0, dtype.Q6_K},
	{"q4_1", 3, dtype.Q4_1, dtype.Q4_1, dtype.Q6_K},
	{"q4_k_m", 15, dtype.Q4_K, dtype.Q6_K, dtype.Q6_K},
	{"q5_0", 8, dtype.Q5_0, dtype.Q5_0, dtype.Q6_K},
	{"q5_1", 9, dtype.Q5_1, dtype.Q5_1, dtype.Q6_K},
	{"q5_k_m", 17, dtype.Q5_K, dtype.Q6_K, dtype.Q6_K},
	{"q6_k", 18, dtype.Q6_K, dtype.Q6_K, dtype.Q6_K},
	{"q8_0", 7, dtype.Q8_0, dtype.Q8_0, dtype.Q8_0},
	{"f16", 1, dtype.F16, dtype.F16, dtype.F16},
	{"bf16", 32, dtype.BF16, dtype.BF16, dtype.BF16},
}

// narrowRows stand in for the K types where a row is no multiple of 256.
var narrowRows = map[dtype.DType]dtype.DType{dtype.Q4_K: dtype.Q5_0, dtype.Q5_K: dtype.Q5_1, dtype.Q6_K: dtype.Q8_0}

// FindMix returns the mix with a name such as "q4_k_m", in either case.
func FindMix(name string) (*Mix, error) {
	var known []string
	for _, mix := range mixes {
		if strings.EqualFold(mix.name, name) {
			return &mix, nil
		}
		known = append(known, mix.name)
	}
	return nil, fmt.Errorf("there is no quantisation %q; choose one of %s", name, strings.Join(known, ", "))
}

// Apply converts the matrices, and stacks of them, among arrays, each as its role deserves. In a model without an
// output head, the token embedding counts as the head.
func (mix *Mix) Apply(arrays array.Set, roles Roles) {
	TransposeConv1D(arrays)
	depths, hasHead := map[string]int{}, false // an encoder and a decoder each have a depth
	for name, a := range arrays {
		stack, layer := layerOf(name)
		depths[stack] = max(depths[stack], layer+1)
		hasHead = hasHead || roles.of(name, a) == roleHead
	}
	for name, a := range arrays {
		role := roles.of(name, a)
		isMultiplied := a.IsReal() && (len(a.Shape) == 2 || len(a.Shape) == 3)
		if !isMultiplied || !role.isQuantized() {
			continue
		}
		d := mix.most
		switch stack, layer := layerOf(name); {
		case role == roleHead, role == roleEmbedding && !hasHead:
			d = mix.head
		case (role == roleValue || role == roleDown) && deservesMoreBits(layer, depths[stack]):
			d = mix.sensitive
		}
		width := a.Shape[len(a.Shape)-1]
		if fallback, ok := narrowRows[d]; ok && width%d.BlockLen() != 0 {
			d = fallback
		}
		if width%d.BlockLen() == 0 {
			arrays[name] = a.To(d)
		}
	}
}

var layerNumber = regexp.MustCompile(`^(.*?)\.(\d+)\.`)

func layerOf(name string) (stack string, layer int) {
	if match := layerNumber.FindStringSubmatch(name); match != nil {
		layer, _ = strconv.Atoi(match[2])
		return match[1], layer
	}
	return "", 0
}

// deservesMoreBits picks the first and last eighth of the layers, and every third between.
func deservesMoreBits(layer, depth int) bool {
	return layer < depth/8 || layer >= 7*depth/8 || (layer-depth/8)%3 == 2
}
