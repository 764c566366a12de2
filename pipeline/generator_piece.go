package pipeline

import (
	"iter"
	"strings"
	"time"
)

// Token is a token with its log-probability, which is zero unless [LogProbs] asked for it.
type Token struct {
	ID      int
	LogProb float64
}

// Piece is what one generated token adds to an answer.
type Piece struct {
	Index int // of its answer, among those of [Generator.Answers]
	// Text is valid UTF-8. It is empty for a special token, and while the token may be the start of a longer
	// character or of a stop text; a later piece then makes up for it.
	Text      string
	Reasoning string          // what it adds to the thoughts, with [SplitReasoning]; it comes before the Text
	ToolCalls []ToolCallDelta // what it adds to calls of the request's [Tools]
	Token     Token
	Top       []Token // the likeliest tokens in this place, likeliest first, if [LogProbs] asked for them
	Finish    *Finish // nil on all but the last piece
}

// String returns the piece's text.
func (p Piece) String() string { return p.Text }

// FinishReason says why an answer ended.
type FinishReason string

// The reasons, named as in OpenAI's API.
const (
	FinishStop      FinishReason = "stop"       // at a stop token, a stop text or the end of a [JSONSchema]'s value
	FinishLength    FinishReason = "length"     // at the maximum length, or the end of the context
	FinishToolCalls FinishReason = "tool_calls" // to wait for the results of its calls
)

// Finish sums up a finished answer.
type Finish struct {
	Reason          FinishReason
	StopText        string // the text that ended the answer, if one of [Stop]'s did
	PromptIDs       []int
	CachedTokens    int           // of the prompt, which an earlier request had computed
	AnswerTokens    int           // counting any stop token
	ReasoningTokens int           // those of them that are thoughts or their tags
	FirstToken      time.Duration // from the request to its first token
	Elapsed         time.Duration // from the request to its last
}

// Answer is a whole answer.
type Answer struct {
	Text      string
	Reasoning string     // with [SplitReasoning]
	ToolCalls []ToolCall // if the answer was cut short, the last one's arguments may be too
	Pieces    []Piece
	Finish
}

// Collect waits for all the pieces of an answer. With an error, it returns those that came before it.
func Collect(pieces iter.Seq2[Piece, error]) (answer Answer, err error) {
	var text, thoughts strings.Builder
	for piece, failure := range pieces {
		if err = failure; err != nil {
			break
		}
		text.WriteString(piece.Text)
		thoughts.WriteString(piece.Reasoning)
		answer.ToolCalls = joinCalls(answer.ToolCalls, piece.ToolCalls)
		answer.Pieces = append(answer.Pieces, piece)
		if piece.Finish != nil {
			answer.Finish = *piece.Finish
		}
	}
	answer.Text, answer.Reasoning = text.String(), thoughts.String()
	return answer, err
}
