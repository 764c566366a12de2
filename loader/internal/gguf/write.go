package gguf

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/wick/wick/loader/internal/array"
)

var le = binary.LittleEndian

// Write writes a file of version 3, computing one tensor at a time. It ignores any alignment that metadata states.
func Write(w io.Writer, metadata Metadata, arrays array.Set) error {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(metadata)), func(key string) bool { return key == alignmentKey })
	names := slices.Sorted(maps.Keys(arrays))

	header := le.AppendUint32([]byte(magic), 3)
	header = le.AppendUint64(le.AppendUint64(header, uint64(len(names))), uint64(len(keys)))
	for _, key := range keys {
		var err error
		if header, err = appendValue(appendString(header, key), metadata[key]); err != nil {
			return fmt.Errorf("metadata %s: %w", key, err)
		}
	}
	offset := 0
	for _, name := range names {
		a := arrays[name]
		code, ok := typeCode(a)
		if !ok {
			return fmt.Errorf("GGUF cannot hold %s, which is %v %v", name, a.DType, a.Shape)
		}
		header = le.AppendUint32(appendString(header, name), uint32(len(a.Shape)))
		for _, n := range slices.Backward(a.Shape) {
			header = le.AppendUint64(header, uint64(n))
		}
		header = le.AppendUint64(le.AppendUint32(header, code), uint64(offset))
		offset += a.Bytes() + padding(a.Bytes(), defaultAlignment)
	}

	write := func(data []byte) error {
		_, err := w.Write(data)
		return err
	}
	if err := write(append(header, make([]byte, padding(len(header), defaultAlignment))...)); err != nil {
		return err
	}
	for _, name := range names {
		if err := arrays[name].Each(write); err != nil {
			return err
		}
		if err := write(make([]byte, padding(arrays[name].Bytes(), defaultAlignment))); err != nil {
			return err
		}
	}
	return nil
}

func typeCode(a array.Array) (uint32, bool) {
	for code, d := range dtypes {
		if d == a.DType {
			return code, len(a.Shape) <= maxRank
		}
	}
	return 0, false
}

var valueCodes = map[reflect.Kind]uint32{
	reflect.Uint8: uint8Code, reflect.Uint16: uint16Code, reflect.Uint32: uint32Code, reflect.Uint64: uint64Code,
	reflect.Int8: int8Code, reflect.Int16: int16Code, reflect.Int32: int32Code, reflect.Int64: int64Code,
	reflect.Float32: float32Code, reflect.Float64: float64Code, reflect.Bool: boolCode, reflect.String: stringCode,
}

func appendString(b []byte, s string) []byte { return append(le.AppendUint64(b, uint64(len(s))), s...) }

func appendValue(b []byte, value any) ([]byte, error) {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice {
		b = le.AppendUint32(le.AppendUint32(b, arrayCode), valueCodes[v.Type().Elem().Kind()])
		b = le.AppendUint64(b, uint64(v.Len()))
	} else {
		b = le.AppendUint32(b, valueCodes[v.Kind()])
	}
	switch value := value.(type) {
	case string:
		return appendString(b, value), nil
	case []string:
		for _, s := range value {
			b = appendString(b, s)
		}
		return b, nil
	}
	return binary.Append(b, le, value) // refuses every type without a fixed size
}
