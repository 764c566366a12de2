package vec

// RotateHalves multiplies each pair x[i], x[i+len(cos)] by the rotation matrix of its angle.
func RotateHalves(dst, x, cos, sin []float32) {
	pairs := len(cos)
	dst, x, sin = dst[:2*pairs], x[:2*pairs], sin[:pairs]
	if kernel := active().rotate; kernel != nil {
		kernel(dst[:pairs], dst[pairs:], x[:pairs], x[pairs:], cos, sin)
		return
	}
	for i, c := range cos {
		a, b, s := x[i], x[i+pairs], sin[i]
		dst[i], dst[i+pairs] = a*c-b*s, b*c+a*s
	}
}

// RotateNeighbors does the same for each pair x[2i], x[2i+1].
func RotateNeighbors(dst, x, cos, sin []float32) {
	for i, c := range cos {
		a, b, s := x[2*i], x[2*i+1], sin[i]
		dst[2*i], dst[2*i+1] = a*c-b*s, b*c+a*s
	}
}
