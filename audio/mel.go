package audio

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// LogMelConfig describes log-mel features. Whisper's are {16000, 400, 160, 80}, with 128 bins from large-v3 on.
type LogMelConfig struct {
	SampleRate int
	Window     int // samples in a frame, and the size of its Fourier transform
	Hop        int // samples from one frame to the next
	Bins       int // mel filters
}

// LogMel computes the features of transformers' WhisperFeatureExtractor. It is safe for concurrent use.
type LogMel struct {
	hop     int
	window  []float64
	filters []melFilter
}

// A melFilter is a triangle over the frequencies from first on.
type melFilter struct {
	first   int
	weights []float64
}

const (
	maxMelWindow  = 1 << 16
	silentLevel   = -10 // log10 of the least power that counts
	dynamicRange  = 8   // in powers of ten below the loudest feature
	slaneyKneeHz  = 1000
	slaneyKneeMel = 15
)

// NewLogMel prepares a Hann window, and filters of equal area spaced on Slaney's mel scale up to the Nyquist frequency.
func NewLogMel(c LogMelConfig) (*LogMel, error) {
	if err := checkSampleRate(c.SampleRate); err != nil {
		return nil, err
	}
	if c.Window < 2 || c.Window > maxMelWindow || c.Hop < 1 || c.Bins < 1 || c.Bins > c.Window {
		return nil, fmt.Errorf("log-mel features need a window of 2 to %d samples, a positive hop, and from 1 bin to "+
			"as many as the window has samples; got %+v", maxMelWindow, c)
	}
	m := &LogMel{hop: c.Hop, window: make([]float64, c.Window), filters: make([]melFilter, c.Bins)}
	for i := range m.window {
		m.window[i] = 0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(c.Window))
	}
	nyquist, top := float64(c.SampleRate/2), c.Window/2
	corner := func(i int) float64 { return melToHertz(hertzToMel(nyquist) * float64(i) / float64(c.Bins+1)) }
	for i := range m.filters {
		low, peak, high := corner(i), corner(i+1), corner(i+2)
		f := &m.filters[i]
		f.first = min(int(low/nyquist*float64(top))+1, top)
		for k := f.first; k <= top; k++ {
			hertz := nyquist * float64(k) / float64(top)
			if hertz >= high {
				break
			}
			f.weights = append(f.weights, min((hertz-low)/(peak-low), (high-hertz)/(high-peak))*2/(high-low))
		}
	}
	return m, nil
}

// Slaney's scale is linear below its knee and logarithmic above, with 27 mels to a factor of 6.4.
func hertzToMel(hertz float64) float64 {
	if hertz < slaneyKneeHz {
		return hertz * slaneyKneeMel / slaneyKneeHz
	}
	return slaneyKneeMel + 27*math.Log(hertz/slaneyKneeHz)/math.Log(6.4)
}

func melToHertz(mel float64) float64 {
	if mel < slaneyKneeMel {
		return mel * slaneyKneeHz / slaneyKneeMel
	}
	return slaneyKneeHz * math.Pow(6.4, (mel-slaneyKneeMel)/27)
}

// Compute returns the features of samples, row by row, with shape [Bins, len(samples)/Hop]. Frame i is centred on
// sample i×Hop, and the sound is reflected at its ends. Each feature is (log10(power) + 4) / 4, with the power floored
// 80 dB below the loudest.
func (m *LogMel) Compute(samples []float32) []float32 {
	frames := len(samples) / m.hop
	if frames == 0 {
		return nil
	}
	features := slices.Repeat([]float32{silentLevel}, len(m.filters)*frames)
	fft := fourier.NewFFT(len(m.window))
	frame := make([]float64, len(m.window))
	spectrum, power := make([]complex128, len(frame)/2+1), make([]float64, len(frame)/2+1)
	loudest := float32(silentLevel)
	for t := range frames {
		if !m.cut(frame, samples, t*m.hop-len(frame)/2) {
			continue // a short clip is mostly padding
		}
		for k, c := range fft.Coefficients(spectrum, frame) {
			power[k] = real(c)*real(c) + imag(c)*imag(c)
		}
		for i, f := range m.filters {
			level := float32(math.Log10(floats.Dot(f.weights, power[f.first:][:len(f.weights)])))
			features[i*frames+t], loudest = level, max(loudest, level)
		}
	}
	floor := max(loudest-dynamicRange, silentLevel)
	for i, level := range features {
		features[i] = (max(level, floor) + 4) / 4
	}
	return features
}

// cut fills frame with the windowed samples from start on, unless they are all zero.
func (m *LogMel) cut(frame []float64, samples []float32, start int) (sounded bool) {
	if start >= 0 && start+len(frame) <= len(samples) {
		inside := samples[start : start+len(frame)]
		if !slices.ContainsFunc(inside, func(v float32) bool { return v != 0 }) {
			return false
		}
		for i, v := range inside {
			frame[i] = float64(v) * m.window[i]
		}
		return true
	}
	period := max(2*(len(samples)-1), 1)
	for i := range frame {
		at := max(start+i, -start-i) % period
		frame[i] = float64(samples[min(at, period-at)]) * m.window[i]
	}
	return true
}
