package audio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/wick/wick/audio/internal/container"
	"github.com/wick/wick/audio/internal/mp3"
)

// tagBytes returns the size of the ID3 or APE tag that head starts with, or 0 if there is none.
func tagBytes(head []byte) int64 {
	has := func(signature string, size int) bool {
		return len(head) >= size && bytes.HasPrefix(head, []byte(signature))
	}
	switch {
	case has("ID3", 10) && head[3] <= 4 && head[6]|head[7]|head[8]|head[9] <= 0x7f:
		footer := 10 * int64(head[5]>>4&1)
		return 10 + footer + (int64(head[6])<<21 | int64(head[7])<<14 | int64(head[8])<<7 | int64(head[9]))
	case has("TAG", 3):
		return 128
	case has("APETAGEX", 32):
		isHeader := int64(head[23] >> 5 & 1) // or else the footer, and the items have gone by
		return 32 + isHeader*int64(binary.LittleEndian.Uint32(head[12:]))
	}
	return 0
}

// skipGap passes over tags and stray bytes until found reports true of what lies ahead. It returns [io.EOF] if the
// input ends first, or another file starts.
func skipGap(in *bufio.Reader, found func(head []byte) bool) error {
	for aligned := true; ; {
		head, err := peek(in, mp3.ChainBytes)
		if err != nil {
			return err
		}
		tag := tagBytes(head)
		switch {
		case tag > 0:
		case len(head) == 0, isWAV(head), isFLAC(head):
			return io.EOF
		case found(head):
			return nil
		case mp3.StartsChain(head), aligned && holdsTrack(head):
			return io.EOF
		case aligned && formatName(head) != "": // Short signatures turn up by chance among stray bytes.
			return fmt.Errorf("the format changes to %s; %s", formatName(head), convertParts)
		}
		if err := skip(in, max(tag, 1)); err != nil {
			return err
		}
		aligned = tag > 0
	}
}

func holdsTrack(head []byte) bool {
	return container.IsOgg(head) || container.IsMatroska(head) || container.IsMP4(head) || container.IsADTS(head)
}

// peek returns the next n bytes, or fewer if the input ends.
func peek(in *bufio.Reader, n int) ([]byte, error) {
	head, err := in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

func skip(in *bufio.Reader, n int64) (err error) {
	const most = 1 << 30 // that any int holds
	for ; n > 0 && err == nil; n -= most {
		_, err = in.Discard(int(min(n, most)))
	}
	return err
}
