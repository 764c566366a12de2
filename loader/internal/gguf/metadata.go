package gguf

import (
	"fmt"
	"math"
	"reflect"
)

// Metadata holds a file's settings. A value is a sized integer or float, a bool, a string, or a slice of one of these.
type Metadata map[string]any

// Fields reads the values under a prefix. Writers differ in the sizes of numbers, so any size will do. The first
// value that is missing or of the wrong kind sets Err, so that callers check once.
type Fields struct {
	Metadata Metadata
	Prefix   string
	Err      error
}

// Has reports whether the key is present.
func (f *Fields) Has(key string) bool { return f.Metadata[f.Prefix+key] != nil }

// Fail records what is wrong with a key, unless an earlier one was wrong.
func (f *Fields) Fail(key, problem string) {
	if f.Err == nil {
		f.Err = fmt.Errorf("the metadata %s%s %s", f.Prefix, key, problem)
	}
}

// Refuse is Fail for a sound value that needs a feature that Wick lacks.
func (f *Fields) Refuse(key, feature string) {
	if f.Err == nil {
		f.Err = Unsupported("the metadata %s%s asks for %s, which is not supported", f.Prefix, key, feature)
	}
}

// Size returns a positive integer that must be present, or else 1.
func (f *Fields) Size(key string) int {
	n := f.Int(key, 0)
	if n <= 0 {
		f.Fail(key, "is missing or not positive")
	}
	return max(n, 1)
}

// Int returns an integer of at most 32 bits, or fallback if the key is absent.
func (f *Fields) Int(key string, fallback int) int {
	if !f.Has(key) {
		return fallback
	}
	n, ok := integer(reflect.ValueOf(f.Metadata[f.Prefix+key]))
	if !ok {
		f.Fail(key, "is not a 32-bit integer")
	}
	return n
}

func integer(v reflect.Value) (int, bool) {
	switch {
	case v.CanInt() && math.MinInt32 <= v.Int() && v.Int() <= math.MaxUint32:
		return int(v.Int()), true
	case v.CanUint() && v.Uint() <= math.MaxUint32:
		return int(v.Uint()), true
	}
	return 0, false
}

// Ints returns a list of integers, or nil if the key is absent.
func (f *Fields) Ints(key string) []int {
	if !f.Has(key) {
		return nil
	}
	list := reflect.ValueOf(f.Metadata[f.Prefix+key])
	if list.Kind() != reflect.Slice || !reflect.Zero(list.Type().Elem()).CanInt() && !reflect.Zero(list.Type().Elem()).CanUint() {
		f.Fail(key, "is not a list of integers")
		return nil
	}
	ints := make([]int, list.Len())
	for i := range ints {
		ints[i], _ = integer(list.Index(i))
	}
	return ints
}

// Floats returns a list of 32-bit floats or of integers, or nil if the key is absent.
func (f *Fields) Floats(key string) []float32 {
	floats, ok := f.Metadata[f.Prefix+key].([]float32)
	if !ok {
		for _, n := range f.Ints(key) {
			floats = append(floats, float32(n))
		}
	}
	return floats
}

// IsList reports whether the key is present and holds a list.
func (f *Fields) IsList(key string) bool {
	return reflect.ValueOf(f.Metadata[f.Prefix+key]).Kind() == reflect.Slice
}

// Float returns a finite number, or fallback if the key is absent.
func (f *Fields) Float(key string, fallback float32) float32 {
	v := reflect.ValueOf(f.Metadata[f.Prefix+key])
	if n, ok := integer(v); ok {
		return float32(n)
	}
	if v.CanFloat() && math.Abs(v.Float()) <= math.MaxFloat32 {
		return float32(v.Float())
	}
	if v.IsValid() {
		f.Fail(key, "is not a finite number")
	}
	return fallback
}

// Get returns a value of exactly the type T, or fallback if the key is absent.
func Get[T any](f *Fields, key string, fallback T) T {
	value, ok := f.Metadata[f.Prefix+key].(T)
	if ok {
		return value
	}
	if f.Has(key) {
		f.Fail(key, fmt.Sprintf("is not a %T", fallback))
	}
	return fallback
}
