package generate

import (
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// A TokenLogProb has the shape that OpenAI's and Ollama's responses share.
type TokenLogProb struct {
	Token   string  `json:"token"`
	LogProb float64 `json:"logprob"`
	Bytes   []int16 `json:"bytes"` // JSON would write a []byte in base64.
}

// A LogProb is that of a token of the answer, with the likeliest in its place.
type LogProb struct {
	TokenLogProb
	Top []TokenLogProb `json:"top_logprobs"`
}

// IsScored reports whether a piece's log-probabilities are asked for. As with OpenAI, a final stop token's are not.
func (r *Run) IsScored(piece pipeline.Piece) bool {
	if finish := piece.Finish; finish != nil {
		isStop := finish.Reason != pipeline.FinishLength && r.Tokenizer.IsSpecial(piece.Token.ID)
		if isStop || finish.AnswerTokens == 0 {
			return false
		}
	}
	return r.request.LogProbs != nil
}

// LogProbs describes those of the pieces that are scored. The result is not nil.
func (r *Run) LogProbs(pieces ...pipeline.Piece) []LogProb {
	describe := func(token pipeline.Token) TokenLogProb {
		bytes := []int16{}
		for _, b := range r.Tokenizer.TokenBytes(token.ID) {
			bytes = append(bytes, int16(b))
		}
		return TokenLogProb{r.Spell(token.ID), token.LogProb, bytes}
	}
	entries := []LogProb{}
	for _, piece := range pieces {
		if !r.IsScored(piece) {
			continue
		}
		top := make([]TokenLogProb, len(piece.Top))
		for i, token := range piece.Top {
			top[i] = describe(token)
		}
		entries = append(entries, LogProb{describe(piece.Token), top})
	}
	return entries
}

// Spell returns the text of a token. One that is only part of a character is written as OpenAI writes it.
func (r *Run) Spell(id int) string {
	bytes := r.Tokenizer.TokenBytes(id)
	if utf8.Valid(bytes) {
		return string(bytes)
	}
	text := []byte("bytes:")
	for _, b := range bytes {
		text = fmt.Appendf(text, `\x%02x`, b)
	}
	return string(text)
}

// A Size is roughly the bytes of a response that is held in memory.
type Size int

// Add counts text, and entries for log-probabilities. It fails once the response is too large.
func (s *Size) Add(text, entries int) error {
	const entryBytes, most = 64, 64 << 20
	if *s += Size(text + entryBytes*entries); *s > most {
		return api.Failure(http.StatusBadRequest, "invalid_value",
			"the response would have more than %d MiB to hold in memory; ask for less, or stream it", most>>20)
	}
	return nil
}
