package packed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// separateExperts gives gpt-oss's experts a weight, [experts, out, in], and a bias for each of gate_proj, up_proj and
// down_proj. It is published with the outputs of the gate and of up by turns, in MXFP4 or as [experts, in, out].
func separateExperts(arrays array.Set) error {
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		experts, ok := strings.CutSuffix(name, "gate_up_proj_bias")
		if !ok {
			continue
		}
		gateUp, gateUpBias, err := takeProjection(arrays, experts+"gate_up_proj", 2)
		if err != nil {
			return err
		}
		down, downBias, err := takeProjection(arrays, experts+"down_proj", 1)
		if err != nil {
			return err
		}
		for i, module := range []string{"gate_proj", "up_proj"} {
			arrays[experts+module+".weight"], arrays[experts+module+".bias"] = gateUp[i], gateUpBias[i]
		}
		arrays[experts+"down_proj.weight"], arrays[experts+"down_proj.bias"] = down[0], downBias[0]
	}
	return nil
}

// takeProjection removes the tensors of so many projections, whose outputs alternate, and returns each by itself.
func takeProjection(arrays array.Set, name string, ways int) (weights, biases []array.Array, err error) {
	floats, blocks, scales, bias := arrays[name], arrays[name+"_blocks"], arrays[name+"_scales"], arrays[name+"_bias"]
	for _, suffix := range []string{"", "_blocks", "_scales", "_bias"} {
		delete(arrays, name+suffix)
	}
	if !bias.IsMatrix() || bias.Computed() || bias.Shape[1]%ways != 0 {
		return nil, nil, fmt.Errorf("%s_bias is missing, or is not a row of floats for each expert", name)
	}
	count, out := bias.Shape[0], bias.Shape[1]
	isFloats := floats.IsReal() && !floats.Computed() && len(floats.Shape) == 3 &&
		floats.Shape[0] == count && floats.Shape[2] == out
	isBlocks := blocks.DType == dtype.U8 && scales.DType == dtype.U8 && blocks.Bytes() > 0 && len(scales.Shape) == 3 &&
		slices.Equal(scales.Shape[:2], bias.Shape) && slices.Equal(blocks.Shape, append(scales.Shape[:3:3], blockBytes))
	if !isFloats && !isBlocks {
		return nil, nil, fmt.Errorf("%s is missing, or does not match its bias of shape %v", name, bias.Shape)
	}
	for way := range ways {
		var weight array.Array
		if isFloats {
			in := floats.Shape[1]
			weight = from(floats, way).Reshape(count, out/ways, in).Strided([]int{in * out, ways, out})
		} else {
			weight = joinBlocks(blocks, scales).Reorder(func(row int) int { return row*ways + way })
			weight.Shape = []int{count, out / ways, weight.Shape[2]}
		}
		weights = append(weights, weight)
		biases = append(biases, from(bias, way).Reshape(count, out/ways).Strided([]int{out, ways}))
	}
	return weights, biases, nil
}

// from skips the first elements of a stored array.
func from(a array.Array, element int) array.Array {
	if a.Data != nil {
		a.Data = a.Data[a.DType.Bytes(element):]
	}
	return a
}

// blockBytes holds the 32 values of a block of MXFP4.
const blockBytes = 16

// joinBlocks makes GGUF's MXFP4, in which a block starts with its scale and byte i holds values i and i+16. In
// transformers it holds 2i and 2i+1.
func joinBlocks(blocks, scales array.Array) array.Array {
	count, out, perRow := scales.Shape[0], scales.Shape[1], scales.Shape[2]
	shape := []int{count, out, perRow * dtype.MXFP4.BlockLen()}
	return array.Join(dtype.MXFP4, shape, blocks.Reshape(count, out, perRow*blockBytes), scales, func(dst, values, scales []byte) {
		for i, scale := range scales {
			block, pairs := (*[1 + blockBytes]byte)(dst[i*(1+blockBytes):]), (*[blockBytes]byte)(values[i*blockBytes:])
			block[0] = scale
			for j := range blockBytes / 2 {
				early, late := pairs[j], pairs[j+blockBytes/2]
				block[1+2*j], block[2+2*j] = early&0x0f|late<<4, early>>4|late&0xf0
			}
		}
	})
}
