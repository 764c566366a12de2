//go:build nocuda || !(linux || windows || gorgonia)

package driver

import "fmt"

// Load reports that this build has no binding. The error matches ErrUnavailable.
func Load() (Driver, error) {
	return nil, fmt.Errorf("%w: CUDA needs Linux or Windows, and a build without the nocuda tag", ErrUnavailable)
}
