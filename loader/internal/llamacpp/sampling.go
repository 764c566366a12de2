package llamacpp

import (
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

const samplingPrefix = "general.sampling."

// A sampler is a step of llama.cpp's sampling.
type sampler struct {
	key     string   // of its number, under samplingPrefix
	setting string   // of generation_config.json
	names   []string // in general.sampling.sequence, without any "_" or "-"
	neutral float32  // the number with which it does nothing
}

// samplers are the ones that Wick has, in its order.
var samplers = []sampler{
	{"penalty_repeat", "repetition_penalty", []string{"penalties"}, 1},
	{"temp", "temperature", []string{"temperature", "temp"}, 1},
	{"top_k", "top_k", []string{"topk"}, 0},
	{"top_p", "top_p", []string{"topp", "nucleus"}, 1},
	{"min_p", "min_p", []string{"minp"}, 0},
}

// samplingConfig translates the keys under samplingPrefix.
func samplingConfig(f *gguf.Fields) object {
	config := object{}
	for _, s := range samplers {
		if f.Has(s.key) {
			config[s.setting] = max(f.Float(s.key, 0), 0)
		}
	}
	if f.Has("top_k") {
		config["top_k"] = max(f.Int("top_k", 0), 0)
	}
	if slices.ContainsFunc([]string{"temp", "top_k", "top_p", "min_p"}, f.Has) {
		config["do_sample"] = true
	}
	names := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(gguf.Get(f, "sequence", "")))
	sequence := strings.FieldsFunc(names, func(r rune) bool { return r == ';' })
	if len(sequence) > 0 {
		followSequence(f, sequence, config)
	}
	switch window := f.Int("penalty_last_n", -1); {
	case window == 0:
		delete(config, "repetition_penalty")
	case window > 0 && config["repetition_penalty"] != nil && f.Float("penalty_repeat", 1) != 1:
		f.Refuse("penalty_last_n", "a penalty on only the latest tokens")
	}
	if f.Int("mirostat", 0) != 0 {
		f.Refuse("mirostat", "Mirostat sampling")
	}
	excludes := f.Float("xtc_probability", 0) > 0 && f.Float("xtc_threshold", 0.1) <= 0.5
	if excludes && (len(sequence) == 0 || slices.Contains(sequence, "xtc")) {
		f.Refuse("xtc_probability", "XTC sampling")
	}
	return config
}

// followSequence turns off the samplers that a sequence leaves out, and refuses an order that Wick cannot keep.
func followSequence(f *gguf.Fields, sequence []string, config object) {
	var places []int // of the samplers whose order matters
	weighs := false  // whether a later sampler looks at probabilities; nothing else is changed by a temperature
	for _, s := range slices.Backward(samplers) {
		place := slices.IndexFunc(sequence, func(name string) bool { return slices.Contains(s.names, name) })
		switch {
		case place < 0 && s.key == "top_k":
			config[s.setting] = 0 // since leaving it out means 50
		case place < 0:
			delete(config, s.setting)
		case f.Float(s.key, s.neutral) != s.neutral && (s.key != "temp" || weighs):
			places, weighs = slices.Insert(places, 0, place), weighs || s.key == "top_p" || s.key == "min_p"
		}
	}
	if !slices.IsSorted(places) {
		f.Refuse("sequence", "another order than penalties, temperature, top_k, top_p, min_p")
	}
	if slices.Contains(sequence, "adaptivep") || slices.Contains(sequence, "infill") {
		f.Refuse("sequence", "the sampler adaptive_p or infill")
	}
}
