package tensor

// Operations on images take PyTorch's shapes, [batch, channels, height, width] or one image without the batch. They
// compute with the channels last, and return a view of that, so that a chain of them rearranges nothing.

func (o *op) checkImage(x *Tensor) {
	if x.Rank() != 3 && x.Rank() != 4 || x.Dim(-1) == 0 || x.Dim(-2) == 0 || x.Dim(-3) == 0 {
		o.fail("needs images of shape [batch, channels, height, width], not %v", x.view.Shape)
	}
}

// checkPairs checks options that have a number for the height and one for the width.
func (o *op) checkPairs(options any, pairs ...[2]int) {
	for _, pair := range pairs {
		if min(pair[0], pair[1]) < 0 || max(pair[0], pair[1]) > 1<<30 {
			o.fail("an option is negative or too large in %+v", options)
		}
	}
}

func orOnes(pair [2]int) [2]int { return [2]int{max(pair[0], 1), max(pair[1], 1)} }

// channelsLast returns images as contiguous F32, [batch, height, width, channels].
func (o *op) channelsLast(x *Tensor) *Tensor {
	if x.Rank() == 3 {
		x = x.withAxis(0, 1, 0)
	}
	return o.dense(x.Permute(0, 2, 3, 1), F32)
}

// channelsFirst undoes channelsLast, for a result of the rank of like.
func channelsFirst(t, like *Tensor) *Tensor {
	t = t.Permute(0, 3, 1, 2)
	if like.Rank() == 3 {
		t.dropAxis(0)
	}
	return t
}

// A tap is one term of a position along an axis: an index of the input, and its weight.
type tap struct {
	index  int
	weight float32
}

// A filter makes an axis of some size from one of another. Pooling, resizing and the overlaps of a transposed
// convolution are each one filter down and one across.
type filter struct {
	size    int
	taps    func(position int) []tap
	maximum bool // of the taps, whose weights do not count
}

// filter applies f to the middle dimension of x, which is contiguous F32.
func (o *op) filter(x *Tensor, f filter) *Tensor {
	out := o.result(F32, x.Dim(0), f.size, x.Dim(2))
	if out.Len() == 0 {
		return out
	}
	lists, most := make([][]tap, f.size), 1
	for i := range lists {
		lists[i] = f.taps(i)
		most = max(most, len(lists[i]))
	}
	indices, weights := make([]int, f.size*most), make([]float32, f.size*most)
	for i := range indices {
		indices[i] = -1
		if list := lists[i/most]; i%most < len(list) {
			indices[i], weights[i] = list[i%most].index, list[i%most].weight
		}
	}
	var factors *Tensor
	if !f.maximum {
		factors = FromSlice(out, weights, f.size, most)
	}
	o.blend(out, x, FromSlice(out, indices, f.size, most), factors)
	return out
}

func (o *op) blend(out, x, indices, weights *Tensor) {
	o.hold(indices)
	if weights != nil {
		o.hold(weights)
	}
	o.backend.Blend(out.view, x.view, indices.view, o.optionalRow(weights))
}

// filterPlanes applies the filters that along gives for the height, axis 0, and for the width.
func (o *op) filterPlanes(x *Tensor, along func(axis, size int) filter) *Tensor {
	down, across := along(0, x.Dim(-2)), along(1, x.Dim(-1))
	t := o.channelsLast(x)
	batch, height, width, channels := t.Dim(0), t.Dim(1), t.Dim(2), t.Dim(3)
	countElements(o.name, []int{batch, down.size, across.size, channels})
	t = o.filter(t.Reshape(batch, height, width*channels), down)
	t = o.filter(t.Reshape(batch*down.size, width, channels), across)
	return channelsFirst(t.Reshape(batch, down.size, across.size, channels), x)
}
