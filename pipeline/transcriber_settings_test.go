package pipeline_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

const tinyMimi = "../weights/tiny-mimi"

// withKeys copies a checkpoint and sets keys in its files. The edits are JSON: the keys under each file's name.
func withKeys(t *testing.T, checkpoint, edits string) string {
	var files map[string]map[string]any
	folder := t.TempDir()
	succeed(0, json.Unmarshal([]byte(edits), &files))
	succeed(0, os.CopyFS(folder, os.DirFS(checkpoint)))
	for name, keys := range files {
		all, path := map[string]any{}, filepath.Join(folder, name)
		if data, err := os.ReadFile(path); err == nil {
			succeed(0, json.Unmarshal(data, &all))
		}
		maps.Copy(all, keys)
		succeed(0, os.WriteFile(path, succeed(json.Marshal(all)), 0o600))
	}
	return folder
}

type soundSettingsCase struct {
	Edits json.RawMessage
	Want  []int
}

func soundSettingsCases(t *testing.T, model string) []soundSettingsCase {
	var recorded map[string][]soundSettingsCase
	succeed(0, json.Unmarshal(succeed(os.ReadFile("testdata/speech_settings.json")), &recorded))
	if len(recorded[model]) == 0 {
		t.Fatal("no cases")
	}
	return recorded[model]
}

// firstWindow returns the segments of the first window that a checkpoint hears in the chirps.
func firstWindow(t *testing.T, folder string, opts ...pipeline.TranscribeOption) []pipeline.Segment {
	exact := pipeline.KVDType(tensor.F32)
	transcriber := succeed(pipeline.OpenTranscriber(t.Context(), folder, pipeline.Threads(1), exact))
	defer transcriber.Close()
	file := succeed(audio.Open("../tests/testdata/whisper/chirps.flac"))
	defer file.Close()
	samples := succeed(audio.ReadAll(file))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := pipeline.TranscribeProgress(func(time.Duration) { cancel() })
	opts = append([]pipeline.TranscribeOption{pipeline.Temperatures(0), stop}, opts...)
	segments, err := transcribeAll(ctx, transcriber, audio.FromSamples(samples[:len(samples)-1600], 16000), opts...)
	if ctx.Err() == nil {
		t.Fatal(err)
	}
	return segments
}

func idsOfSegments(segments []pipeline.Segment) (ids []int) {
	for _, s := range segments {
		ids = append(ids, s.IDs...)
	}
	return ids
}

func TestWhisperSettingsMatchTransformers(t *testing.T) {
	for _, c := range soundSettingsCases(t, "whisper") {
		if got := idsOfSegments(firstWindow(t, withKeys(t, tinyWhisper, string(c.Edits)))); !slices.Equal(got, c.Want) {
			t.Errorf("%s:\ngot  %v\nwant %v", c.Edits, got, c.Want)
		}
	}
}

func TestRequestsOverrideWhisperSettings(t *testing.T) {
	for _, keys := range []string{`"language": "french"`, `"forced_decoder_ids": [[1, 37], [2, 38]]`} {
		folder := withKeys(t, tinyWhisper, `{"generation_config.json": {`+keys+`}}`)
		for _, language := range []string{"auto", "German"} {
			got := firstWindow(t, folder, pipeline.Language(language))
			want := firstWindow(t, tinyWhisper, pipeline.Language(language))
			if !slices.Equal(idsOfSegments(got), idsOfSegments(want)) || got[0].Language != want[0].Language {
				t.Errorf("%s, asked for %s: got %v, want %v", keys, language, got, want)
			}
		}
	}
}

// These settings act on sampling, stopping or the fallback, where transformers has no tokens to compare with.
func TestWhisperSettingsOfTheFallback(t *testing.T) {
	greedy := idsOfSegments(firstWindow(t, tinyWhisper))
	for _, keys := range []string{`"top_k": 1`, `"top_p": 0.0001`, `"min_p": 1`} {
		folder := withKeys(t, tinyWhisper, `{"generation_config.json": {`+keys+`}}`)
		if got := idsOfSegments(firstWindow(t, folder, pipeline.Temperatures(3))); !slices.Equal(got, greedy) {
			t.Errorf("%s: got %v, want %v", keys, got, greedy)
		}
	}
	stopped := withKeys(t, tinyWhisper, `{"generation_config.json": {"stop_strings": "<<"}}`)
	if got := idsOfSegments(firstWindow(t, stopped)); !slices.Equal(got, greedy[:3]) { // a timestamp, "<" and "<"
		t.Errorf("stop_strings: got %v, want %v", got, greedy[:3])
	}
	for keys, want := range map[string]string{
		`"logprob_threshold": -99`:                                   "",
		`"logprob_threshold": 0`:                                     "guessing",
		`"logprob_threshold": 0, "no_speech_threshold": 0`:           "no speech",
		`"logprob_threshold": -99, "compression_ratio_threshold": 0`: "repeated itself",
	} {
		var got string
		warn := pipeline.TranscribeWarnings(func(w pipeline.TranscriptWarning) { got = w.Reason })
		firstWindow(t, withKeys(t, tinyWhisper, `{"generation_config.json": {`+keys+`}}`), pipeline.Temperatures(0, 0), warn)
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got the warning %q, want %q", keys, got, want)
		}
	}
}

func TestMimiSettingsMatchTransformers(t *testing.T) {
	for _, model := range []string{"mimi", "mimi-unusual"} {
		for _, c := range soundSettingsCases(t, model) {
			folder := withKeys(t, "../weights/tiny-"+model, string(c.Edits))
			codec := succeed(pipeline.OpenCodec(t.Context(), folder, pipeline.Threads(1)))
			if got := encodeChirp(t, codec, 2000, 2400)[0]; !slices.Equal(got, c.Want) {
				t.Errorf("%s, %s:\ngot  %v\nwant %v", model, c.Edits, got, c.Want)
			}
			codec.Close()
		}
	}
}

func TestSoundSettingsAreRefusedByName(t *testing.T) {
	const generation, features = "generation_config.json", "preprocessor_config.json"
	for _, c := range [][3]string{
		{tinyWhisper, generation, `"num_beams": 65`},
		{tinyWhisper, generation, `"guidance_scale": 2`},
		{tinyWhisper, generation, `"language": "Klingon"`},
		{tinyWhisper, generation, `"task": "summarise"`},
		{tinyWhisper, generation, `"forced_decoder_ids": [[1, 3]]`},
		{tinyWhisper, generation, `"decoder_start_token_id": 9999`},
		{tinyWhisper, generation, `"lang_to_id": {"<|en|>": -1}`},
		{tinyWhisper, generation, `"top_p": 7`},
		{tinyWhisper, features, `"sampling_rate": 8000`},
		{tinyWhisper, features, `"hop_length": 80`},
		{tinyWhisper, features, `"padding_side": "left"`},
		{tinyWhisper, features, `"feature_size": 128`},
		{tinyWhisper, features, `"chunk_length": 30`},
		{tinyWhisper, features, `"n_fft": -4`},
		{tinyMimi, features, `"sampling_rate": 8000`},
		{tinyMimi, features, `"feature_size": 2`},
		{tinyMimi, features, `"chunk_length_s": 1e9, "overlap": 0`},
		{tinyMimi, features, `"padding_side": "left", "chunk_length_s": 1, "overlap": 0`},
	} {
		key := strings.Split(c[2], `"`)[1]
		_, err := pipeline.Open(t.Context(), withKeys(t, c[0], `{"`+c[1]+`": {`+c[2]+`}}`))
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", c, err)
		}
	}
}
