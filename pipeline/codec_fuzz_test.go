package pipeline_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/wick/wick/pipeline"
)

// Whatever loads as codes must survive being saved and loaded again.
func FuzzLoadCodes(f *testing.F) {
	path := filepath.Join(f.TempDir(), "codes.safetensors")
	for _, codes := range []pipeline.Codes{{{1, 2, 3}, {4, 5, 6}}, {{}, {}}, {{-1}}} {
		succeed(0, codes.Save(path))
		file := succeed(os.ReadFile(path))
		f.Add(file)
		f.Add(file[:len(file)-1])
	}
	for _, tensor := range []string{
		`"U8","shape":[1,2,2],"data_offsets":[0,4]`, `"U8","shape":[2,1,2],"data_offsets":[0,4]`,
		`"F32","shape":[1,1],"data_offsets":[0,4]`, `"I64","shape":[99999999999,0],"data_offsets":[0,0]`,
	} {
		header := `{"codes":{"dtype":` + tensor + `}}`
		f.Add(append([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0}, header+"abcd"...))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		path := filepath.Join(t.TempDir(), "codes.safetensors")
		succeed(0, os.WriteFile(path, file, 0o600))
		codes, err := pipeline.LoadCodes(path)
		if err != nil {
			return
		}
		succeed(0, codes.Save(path))
		if again, err := pipeline.LoadCodes(path); err != nil || !reflect.DeepEqual(again, codes) {
			t.Errorf("got %v and error %v, want %v", again, err, codes)
		}
	})
}
