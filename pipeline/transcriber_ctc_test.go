package pipeline_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

const tinyWav2vec2 = "../weights/tiny-wav2vec2"

func TestCTCRefusesWhatItCannotDo(t *testing.T) {
	transcriber := succeed(pipeline.Open(t.Context(), tinyWav2vec2)).(*pipeline.Transcriber)
	defer transcriber.Close()
	for want, opt := range map[string]pipeline.TranscribeOption{
		"translate": pipeline.Translate(), "hint": pipeline.Hint("Wick"), "temperature": pipeline.Temperatures(0, 0.5),
		"beam": pipeline.TranscribeBeams(2), "language": pipeline.Language("Klingon"), "": pipeline.Temperatures(0),
	} {
		got := lastError(transcriber.Transcribe(t.Context(), audio.FromSamples(babble(0.01), 16000), opt))
		refused := errors.Is(got, pipeline.ErrInvalidInput) && strings.Contains(got.Error(), want)
		if want == "" && got != nil || want != "" && !refused {
			t.Errorf("got the error %v, want one about %q", got, want)
		}
	}
}

func TestCTCRefusesSettingsByName(t *testing.T) {
	for want, edit := range map[string][3]string{
		"add_adapter":       {"config.json", `"add_adapter": false`, `"add_adapter": true`},
		"feat_extract_norm": {"config.json", `"group"`, `"batch"`},
		"Wav2Vec2ForCTC":    {"config.json", "ForCTC", "ForPreTraining"},
		"conv_stride":       {"config.json", `"conv_stride": [`, `"conv_stride": [1,`},
		"sampling_rate":     {"preprocessor_config.json", "16000", "0"},
		"vocab.json":        {"vocab.json", "{", "["},
	} {
		folder := t.TempDir()
		succeed(0, os.CopyFS(folder, os.DirFS(tinyWav2vec2)))
		text := strings.Replace(string(succeed(os.ReadFile(folder+"/"+edit[0]))), edit[1], edit[2], 1)
		succeed(0, os.WriteFile(folder+"/"+edit[0], []byte(text), 0o600))
		if _, err := pipeline.OpenTranscriber(t.Context(), folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one about %s", err, want)
		}
	}
}
