package recipe

import (
	"cmp"
	"errors"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// NextToken makes a models.Encoder of a language model, whose rows are the logits after each text.
type NextToken struct{ models.LanguageModel }

// Forward returns [texts, vocabulary].
func (m NextToken) Forward(ids, _ *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	sequences := step.Sequences()
	for i, sequence := range sequences {
		sequences[i].SkipOutputs = sequence.Tokens - 1
	}
	return m.LanguageModel.Forward(ids, nn.NewStep(ids, sequences...))
}

// Info describes the model.
func (m NextToken) Info() models.EncoderInfo {
	info := m.LanguageModel.Info()
	return models.EncoderInfo{VocabSize: info.VocabSize, ContextLength: info.ContextLength}
}

// readLogitScore reads the module that scores a text by the logit of one token, such as "yes", less that of another.
func (m *module) readLogitScore(s settings) error {
	var config struct {
		True  *int   `json:"true_token_id"`
		False *int   `json:"false_token_id"`
		Input string `json:"module_input_name"`
	}
	if err := s.read("config.json", &config); err != nil {
		return err
	}
	if config.True == nil || min(*config.True, *cmp.Or(config.False, config.True)) < 0 {
		return s.blame(errors.New("true_token_id, and any false_token_id, must be ids of tokens"))
	}
	m.input, m.output, m.width = cmp.Or(config.Input, logitFeature), scoreFeature, 1
	m.forward = func(logits *tensor.Tensor, _ *Batch) *tensor.Tensor {
		score := logits.Narrow(1, *config.True, 1)
		if config.False != nil {
			return score.Sub(logits.Narrow(1, *config.False, 1))
		}
		return score
	}
	return nil
}
