package speech

import "slices"

func isSilent(samples []float32) bool {
	return !slices.ContainsFunc(samples, func(v float32) bool { return v != 0 })
}
