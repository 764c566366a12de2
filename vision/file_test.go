package vision

import (
	"bytes"
	"fmt"
	"testing"
)

func TestAFileKnowsItsUprightSizeBeforeItIsDecoded(t *testing.T) {
	for turn := 2; turn <= 8; turn++ {
		data := fixture(t, fmt.Sprintf("photo/turned-%d.jpg", turn))
		want, wantErr := Decode(bytes.NewReader(data))
		file, err := NewFile(data)
		if err != nil || wantErr != nil {
			t.Fatal(err, wantErr)
		}
		if file.Bounds() != want.Rect || !bytes.Equal(RGB(file).Pix, want.Pix) {
			t.Errorf("orientation %d: got another picture, of %v, than Decode's, of %v", turn, file.Bounds(), want.Rect)
		}
	}
}
