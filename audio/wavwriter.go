package audio

import (
	"encoding/binary"
	"io"
	"math"
)

// WAVOptions are the choices in writing a WAV file. The zero value writes 16-bit integers.
type WAVOptions struct {
	// Float writes 32-bit floats, which keep every sample exactly, even beyond full scale.
	Float bool
}

// A WAVWriter writes one channel of sound as a WAV file, piece by piece.
type WAVWriter struct {
	out     io.Writer
	rate    int
	float   bool
	written int64 // bytes of samples
	buffer  []byte
}

// NewWAVWriter writes a header to w. Its sizes are the placeholders that readers know from piped files, until
// [WAVWriter.Close] can put them right.
func NewWAVWriter(w io.Writer, sampleRate int, opts WAVOptions) (*WAVWriter, error) {
	if err := checkSampleRate(sampleRate); err != nil {
		return nil, err
	}
	writer := &WAVWriter{out: w, rate: sampleRate, float: opts.Float}
	if _, err := w.Write(writer.header(math.MaxUint32)); err != nil {
		return nil, err
	}
	return writer, nil
}

func (w *WAVWriter) header(dataBytes int64) []byte {
	le := binary.LittleEndian
	size := func(b []byte, n int64) []byte { return le.AppendUint32(b, uint32(min(n, math.MaxUint32))) }
	code, width, extension := wavInteger, 2, []byte(nil)
	if w.float {
		code, width, extension = wavFloat, 4, []byte{0, 0}
	}
	b := size([]byte("RIFF"), int64(36+len(extension))+dataBytes)
	b = size(append(b, "WAVEfmt "...), int64(16+len(extension)))
	b = le.AppendUint16(le.AppendUint16(b, uint16(code)), 1) // one channel
	b = le.AppendUint32(le.AppendUint32(b, uint32(w.rate)), uint32(w.rate*width))
	b = le.AppendUint16(le.AppendUint16(b, uint16(width)), uint16(8*width))
	return size(append(append(b, extension...), "data"...), dataBytes)
}

// Write appends samples to the file. As integers they are rounded, and clipped to full scale.
func (w *WAVWriter) Write(samples []float32) error {
	for len(samples) > 0 {
		n := min(len(samples), wavBlockBytes/4)
		w.buffer = w.buffer[:0]
		for _, v := range samples[:n] {
			if w.float {
				w.buffer = binary.LittleEndian.AppendUint32(w.buffer, math.Float32bits(v))
			} else {
				level := min(max(math.RoundToEven(float64(v)*32768), math.MinInt16), math.MaxInt16)
				w.buffer = binary.LittleEndian.AppendUint16(w.buffer, uint16(int16(level)))
			}
		}
		size, err := w.out.Write(w.buffer)
		w.written += int64(size)
		if err != nil {
			return err
		}
		samples = samples[n:]
	}
	return nil
}

// Close puts the true sizes in the header, if the destination can seek and they fit in WAV's 4 GiB. It does not close
// the destination.
func (w *WAVWriter) Close() error {
	file, ok := w.out.(io.WriteSeeker)
	if !ok {
		return nil
	}
	header := w.header(w.written)
	if _, err := file.Seek(-w.written-int64(len(header)), io.SeekCurrent); err != nil {
		return nil // a pipe is an *os.File too
	}
	if _, err := file.Write(header); err != nil {
		return err
	}
	_, err := file.Seek(w.written, io.SeekCurrent)
	return err
}
