package audio

import (
	"errors"
	"io"
	"math"
	"math/big"

	"gonum.org/v1/gonum/blas/gonum"
)

// The low-pass filter is a sinc under a Kaiser window. Lengths and frequencies are relative to the lower of the two rates.
const (
	filterReach  = 64    // samples on each side
	filterCutoff = 0.955 // of the Nyquist frequency: the middle of the transition, which ends just below it
	kaiserBeta   = 9
	filterPhases = 1024 // rows a sample at most; positions between two rows are interpolated
)

// Resample returns s at another sample rate, or s itself if it has that rate already. Both rates must lie between
// 1 and 768 kHz.
//
// Frequencies up to 90% of the lower rate's Nyquist frequency pass unchanged, and those above it fall by at least 85 dB
// instead of aliasing. There is no delay: n samples become ⌈n × new rate / old rate⌉ that start at the same instant.
func Resample(s Stream, sampleRate int) (Stream, error) {
	for _, rate := range []int{s.SampleRate(), sampleRate} {
		if err := checkSampleRate(rate); err != nil {
			return nil, err
		}
	}
	if s.SampleRate() == sampleRate {
		return s, nil
	}
	ratio := big.NewRat(int64(sampleRate), int64(s.SampleRate()))
	r := &resampler{source: s, rate: sampleRate, up: int(ratio.Num().Int64()), down: int(ratio.Denom().Int64())}
	r.designFilter()
	r.input = make([]float32, r.taps/2-1, 2*r.taps+8192) // silence comes before the stream
	return r, nil
}

// A resampler makes up output samples from every down input samples.
type resampler struct {
	source   Stream
	rate     int
	up, down int

	taps, phases int
	filter       []float32 // [phases+1, taps]: row p is for an output p/phases of a sample past the middle input

	input []float32
	first int   // index in input of the next output's first tap
	phase int   // how far that output lies past the middle input, in units of 1/up
	err   error // from source; once it is io.EOF, input ends with silence
}

func (r *resampler) designFilter() {
	scale := min(float64(r.up)/float64(r.down), 1)
	half := int(math.Ceil(filterReach / scale))
	r.taps, r.phases = 2*half, min(r.up, int(math.Ceil(filterPhases*scale)))
	r.filter = make([]float32, (r.phases+1)*r.taps)
	gain := scale * filterCutoff / besselI0(kaiserBeta)
	for i := range r.filter[:len(r.filter)/2] {
		distance := (float64(i%r.taps-half+1) - float64(i/r.taps)/float64(r.phases)) * scale
		if x := distance / filterReach; x*x < 1 {
			tap := float32(gain * sinc(filterCutoff*distance) * besselI0(kaiserBeta*math.Sqrt(1-x*x)))
			r.filter[i], r.filter[len(r.filter)-1-i] = tap, tap
		}
	}
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// besselI0 is the modified Bessel function of order zero, by its power series.
func besselI0(x float64) float64 {
	sum := 1.0
	for k, term := 1.0, 1.0; term > 1e-10*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}

func (r *resampler) SampleRate() int { return r.rate }

func (r *resampler) Read(samples []float32) (int, error) {
	for r.first+r.taps > len(r.input) {
		if r.err != nil {
			return 0, r.err
		}
		r.refill()
	}
	n := 0
	for ; n < len(samples) && r.first+r.taps <= len(r.input); n++ {
		row, between := r.phase*r.phases/r.up, r.phase*r.phases%r.up
		v := r.apply(row)
		if between != 0 {
			v += (r.apply(row+1) - v) * float32(between) / float32(r.up)
		}
		samples[n] = v
		r.first, r.phase = r.first+(r.phase+r.down)/r.up, (r.phase+r.down)%r.up
	}
	return n, nil
}

func (r *resampler) apply(row int) float32 {
	// Sdot groups its sum by the second operand's alignment. With the filter there, rounding does not depend on where
	// the input happens to lie.
	return gonum.Implementation{}.Sdot(r.taps, r.input[r.first:], 1, r.filter[row*r.taps:], 1)
}

// refill drops the input that is done with and reads more.
func (r *resampler) refill() {
	kept := copy(r.input, r.input[r.first:])
	n, err := r.source.Read(r.input[kept : cap(r.input)-r.taps/2])
	r.input, r.first, r.err = r.input[:kept+n], 0, err
	if errors.Is(err, io.EOF) {
		r.input = append(r.input, make([]float32, r.taps/2)...)
	}
}
