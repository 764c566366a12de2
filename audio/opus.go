package audio

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/pion/opus"

	"github.com/wick/wick/audio/internal/container"
)

const opusRate, mostOpusSamples = 48000, 5760

// newOpusDecoder reads an OpusHead, as RFC 7845 lays it out. It also returns how much sound only primes the decoder.
func newOpusDecoder(head []byte) (container.Decoder, time.Duration, error) {
	if len(head) < 19 || head[9] == 0 {
		return nil, 0, errors.New("damaged Opus header")
	}
	channels, isMapped := int(head[9]), head[18] != 0
	if channels > 2 || isMapped && (len(head) < 20 || head[19] != 1) {
		return nil, 0, container.Unsupported("Opus in several streams")
	}
	skip := time.Duration(binary.LittleEndian.Uint16(head[10:])) * time.Second / opusRate
	gain := float32(math.Pow(10, float64(int16(binary.LittleEndian.Uint16(head[16:])))/(20*256)))
	decoder, err := opus.NewDecoderWithOutput(opusRate, channels)
	return func(samples []float32, packet []byte) ([]float32, int, int, error) {
		samples = slices.Grow(samples, mostOpusSamples*channels)
		room := samples[len(samples):cap(samples)]
		n, err := decoder.DecodeToFloat32(packet, room)
		for i := range n * channels {
			room[i] *= gain
		}
		return samples[:len(samples)+n*channels], channels, opusRate, err
	}, skip, err
}
