// Package gguf reads and writes the GGUF container: typed metadata, then tensors. It knows nothing of models.
package gguf

import (
	"errors"
	"fmt"
)

const (
	magic            = "GGUF"
	alignmentKey     = "general.alignment"
	defaultAlignment = 32
	maxRank          = 4
)

// The codes of metadata values.
const (
	uint8Code uint32 = iota
	int8Code
	uint16Code
	int16Code
	uint32Code
	int32Code
	float32Code
	boolCode
	stringCode
	arrayCode
	uint64Code
	int64Code
	float64Code
)

// Unsupported returns the error for a sound file that Wick cannot run, which matches [errors.ErrUnsupported].
func Unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}

type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

// padding returns the number of bytes from offset to the next multiple of alignment.
func padding(offset, alignment int) int { return -offset & (alignment - 1) }
