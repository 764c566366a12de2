package openai

import (
	"context"
	"net/http"
	"unicode/utf8"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// defaultCompletionTokens is OpenAI's default for this route alone.
const defaultCompletionTokens = 16

type textRequest struct {
	generation
	Prompt   inputs `json:"prompt"`
	LogProbs *int   `json:"logprobs"`
	Echo     bool   `json:"echo"`
	BestOf   int    `json:"best_of"`
	Suffix   string `json:"suffix"`
}

func (t *textRequest) Check() error {
	r := &t.request
	r.LogProbs, r.UsualMax = t.LogProbs, defaultCompletionTokens
	switch err := t.settle(); {
	case err != nil:
		return err
	case t.LogProbs != nil && (*t.LogProbs < 0 || *t.LogProbs > generate.MaxTopLogProbs):
		return api.BadParam("logprobs", "must be from 0 to %d, not %d", generate.MaxTopLogProbs, *t.LogProbs)
	case t.Suffix != "":
		return api.Unsupported("suffix", "leave it out")
	case t.BestOf != 0 && t.BestOf != r.Answers:
		return api.Unsupported("best_of", "ask for n answers with logprobs, and choose among them")
	}
	if err := api.CheckCount("prompt", t.Prompt.count(), maxChoices/r.Answers); err != nil {
		return err
	}
	for _, text := range t.Prompt.texts {
		r.Prompts = append(r.Prompts, pipeline.TextInput(text))
	}
	for _, ids := range t.Prompt.ids {
		r.Prompts = append(r.Prompts, pipeline.IDInput(ids))
	}
	return nil
}

func (s service) completions(out *api.Response, r *http.Request) error {
	var request textRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	run, err := s.Start(r.Context(), out, &request.request)
	if err != nil {
		return err
	}
	defer run.Leave()

	c := completion{generation: &request.generation, run: run, out: out, idPrefix: "cmpl-", kind: "text_completion"}
	var echoes []echo
	if request.Echo || request.LogProbs != nil {
		if echoes, c.echoed, err = request.echoes(r.Context(), run); err != nil {
			return err
		}
	}
	answers := request.request.Answers
	writers := make([]textWriter, request.Prompt.count()*answers)
	for i := range writers {
		if writers[i] = (textWriter{request: &request, run: run}); echoes != nil {
			writers[i].echo = &echoes[i/answers]
		}
	}
	c.render = func(index int, part pipeline.Answer) object { return writers[index].render(part) }
	return c.send(r.Context())
}

// An echo is what comes before an answer.
type echo struct {
	text   string
	first  int              // with echo and logprobs, the prompt's first token,
	scores []pipeline.Piece // and the others
}

// echoes returns one for each prompt, and what they add to a response that is held in memory.
func (t *textRequest) echoes(ctx context.Context, run *generate.Run) (echoes []echo, size generate.Size, err error) {
	echoes = make([]echo, t.Prompt.count())
	prompts := make([][]int, len(echoes))
	isScored, copies := t.Echo && t.LogProbs != nil, t.request.Answers
	for i := range echoes {
		if isScored || t.Prompt.ids != nil {
			if prompts[i], err = run.PromptIDs(ctx, i); err != nil {
				return nil, 0, err
			}
		}
		if t.Prompt.ids != nil {
			echoes[i].text = run.Tokenizer.Decode(prompts[i])
		} else {
			echoes[i].text = t.Prompt.texts[i]
		}
		if t.Echo && !t.Stream {
			err = size.Add(copies*len(echoes[i].text), 0)
		}
		if isScored {
			err = size.Add(0, copies*len(prompts[i])*(1+*t.LogProbs))
		}
		if err != nil {
			return nil, 0, err
		}
	}
	if !isScored {
		return echoes, size, nil
	}
	scores, err := run.Generator.Score(ctx, prompts, *t.LogProbs)
	for i := range scores {
		echoes[i].first, echoes[i].scores = prompts[i][0], scores[i]
	}
	return echoes, size, err
}

// textWriter renders one choice.
type textWriter struct {
	request *textRequest
	run     *generate.Run
	echo    *echo // until the first piece
	offset  int   // in characters, from the start of the prompt
}

// textLogProbs has an item in each list for each token.
type textLogProbs struct {
	Tokens   []string             `json:"tokens"`
	LogProbs []*float64           `json:"token_logprobs"` // null for a prompt's first, as is its Top
	Top      []map[string]float64 `json:"top_logprobs"`
	Offsets  []int                `json:"text_offset"`
}

func (w *textWriter) render(part pipeline.Answer) object {
	text, scores := part.Text, &textLogProbs{[]string{}, []*float64{}, []map[string]float64{}, []int{}}
	if echo := w.echo; echo != nil {
		if w.request.Echo {
			text = echo.text + text
		}
		if w.request.Echo && w.request.LogProbs != nil {
			w.add(scores, pipeline.Piece{Token: pipeline.Token{ID: echo.first}})
			scores.LogProbs[0], scores.Top[0] = nil, nil
			for _, piece := range echo.scores {
				w.add(scores, piece)
			}
		}
		w.echo, w.offset = nil, utf8.RuneCountInString(echo.text)
	}
	if w.request.LogProbs == nil {
		if text == "" && part.Reason == "" {
			return nil
		}
		return object{"text": text, "logprobs": nil}
	}
	for _, piece := range part.Pieces {
		if w.run.IsScored(piece) {
			w.add(scores, piece)
		}
	}
	return object{"text": text, "logprobs": scores}
}

func (w *textWriter) add(scores *textLogProbs, piece pipeline.Piece) {
	spelling, top := w.run.Spell(piece.Token.ID), map[string]float64{}
	for _, token := range piece.Top {
		top[w.run.Spell(token.ID)] = token.LogProb
	}
	top[spelling] = piece.Token.LogProb
	scores.Tokens, scores.LogProbs = append(scores.Tokens, spelling), append(scores.LogProbs, new(piece.Token.LogProb))
	scores.Top, scores.Offsets = append(scores.Top, top), append(scores.Offsets, w.offset)
	w.offset += w.width(piece.Token.ID)
}

// width returns the number of characters of the text that start in a token.
func (w *textWriter) width(id int) (n int) {
	for _, b := range w.run.Tokenizer.TokenBytes(id) {
		if utf8.RuneStart(b) && !w.run.Tokenizer.IsSpecial(id) {
			n++
		}
	}
	return n
}
