package nn

// Split returns layers that compute consecutive runs of l's outputs, of the given sizes. They share l's weights,
// quantised ones too. It takes apart a checkpoint's fused projection, such as queries, keys and values in one.
func (l *Linear) Split(sizes ...int) []*Linear {
	parts, start := make([]*Linear, len(sizes)), 0
	for i, size := range sizes {
		parts[i] = &Linear{Weight: l.Weight.Narrow(0, start, size)}
		if l.Bias != nil {
			parts[i].Bias = l.Bias.Narrow(0, start, size)
		}
		start += size
	}
	if start != l.Weight.Dim(0) {
		fail("Linear.Split", "sizes %v do not add up to the outputs of weight %v", sizes, l.Weight.Shape())
	}
	return parts
}
