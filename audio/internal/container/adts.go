package container

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const adtsHeader = 7

// adtsLength returns the size of the frame that head starts, or 0 if it starts none.
func adtsLength(head []byte) int {
	if len(head) < adtsHeader || head[0] != 0xff || head[1]&0xf6 != 0xf0 {
		return 0
	}
	if size := int(head[3]&3)<<11 | int(head[4])<<3 | int(head[5])>>5; size > adtsHeader {
		return size
	}
	return 0
}

// IsADTS reports whether head starts a bare stream of AAC.
func IsADTS(head []byte) bool { return adtsLength(head) > 0 }

// OpenADTS reads frames up to the end of the input. Between two it calls skipGap, which ends the track with [io.EOF].
func OpenADTS(in *bufio.Reader, skipGap func() error) Track {
	var frame bytes.Buffer
	return Track{Codec: AAC, Next: func() (Packet, error) {
		head, err := in.Peek(adtsHeader)
		if len(head) > 0 && head[0] == 0xff && errors.Is(err, io.EOF) {
			return Packet{}, io.ErrUnexpectedEOF
		}
		if !IsADTS(head) {
			if err := skipGap(); err != nil {
				return Packet{}, err
			}
			head, _ = in.Peek(adtsHeader)
		}
		data, err := readSome(&frame, in, int64(adtsLength(head)))
		return Packet{Data: data}, err
	}}
}
