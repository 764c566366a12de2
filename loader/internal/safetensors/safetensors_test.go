package safetensors

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"
)

// FuzzParse takes its input as a file, and as the header of one with eight bytes of elements.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"__metadata__":{"format":"pt"},"a":{"dtype":"F16","shape":[2,2],"data_offsets":[0,8]}}`))
	f.Add([]byte(`{"a":{"dtype":"I32","shape":[],"data_offsets":[4,8]},"b":{"dtype":"BOOL","shape":[4],"data_offsets":[0,4]}}`))
	f.Add([]byte(`{"a":{"dtype":"U8","shape":[0,18446744073709551615],"data_offsets":[8,8]}}`))
	f.Add([]byte(`{"a":{"dtype":"F64","shape":[2305843009213693953],"data_offsets":[0,8]}}`))
	f.Add([]byte(`{"a":{"dtype":"F8_E4M3","shape":[8],"data_offsets":[0,8]},"b":null}`))
	f.Add([]byte("\x02\x00\x00\x00\x00\x00\x00\x00{}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		framed := append(binary.LittleEndian.AppendUint64(nil, uint64(len(data))), string(data)+"elements"...)
		for _, file := range [][]byte{data, framed} {
			arrays, _ := Parse(file)
			described, err := ReadHeader(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
			for name, a := range arrays {
				if !a.Computed() && len(a.Data) != a.Bytes() {
					t.Errorf("%q, %v of shape %v, has %d bytes", name, a.DType, a.Shape, len(a.Data))
				}
				if err == nil && len(described) != len(arrays) {
					t.Errorf("the header alone gives %v", described)
				}
			}
		}
	})
}
