package gemm

// RotateHalves multiplies each pair x[i], x[i+len(cos)] by the rotation matrix of its angle.
func RotateHalves(dst, x, cos, sin []float32) {
	pairs := len(cos)
	dst, x, sin = dst[:2*pairs], x[:2*pairs], sin[:pairs]
	if kernel := sets.Active().rotateHalves; kernel != nil && pairs%8 == 0 {
		kernel(&dst[0], &x[0], &cos[0], &sin[0], pairs)
		return
	}
	for i, c := range cos {
		a, b, s := x[i], x[i+pairs], sin[i]
		dst[i], dst[i+pairs] = a*c-b*s, b*c+a*s
	}
}
