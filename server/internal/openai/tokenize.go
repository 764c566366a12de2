package openai

import (
	"cmp"
	"context"
	"net/http"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
	"github.com/wick/wick/server/internal/generate"
	"github.com/wick/wick/tokenizer"
)

// A reader is any task that reads text.
type reader interface {
	pipeline.Task
	Tokenizer() *tokenizer.Tokenizer
}

func (s service) enterReader(ctx context.Context, name string) (*catalog.Model, reader, error) {
	m, task, err := catalog.Enter[reader](ctx, s.Models, name)
	if err == nil && task.Tokenizer() == nil {
		m.Leave()
		return nil, nil, api.BadParam("model", "takes only pictures, and has no tokenizer")
	}
	return m, task, err
}

// tokenizeRequest has a text under vLLM's name or llama.cpp's, each with its own default, or a conversation.
type tokenizeRequest struct {
	chatPrompt
	Model            string  `json:"model"`
	Prompt           *string `json:"prompt"`
	AddSpecialTokens *bool   `json:"add_special_tokens"`
	Content          *string `json:"content"`
	AddSpecial       *bool   `json:"add_special"`
	WithStrings      bool    `json:"return_token_strs"`

	request generate.Request // for a conversation
}

func (t *tokenizeRequest) Check() error {
	t.AddSpecial = cmp.Or(t.AddSpecialTokens, t.AddSpecial, new(t.Prompt != nil))
	switch isText := t.Prompt != nil || t.Content != nil; {
	case isText == (len(t.Messages) > 0), t.Prompt != nil && t.Content != nil:
		return api.BadParam("prompt", "or content or messages must be given, and only one of them")
	case isText:
		return nil
	case *t.AddSpecial:
		return api.Unsupported("add_special_tokens", "the chat template writes those of a conversation")
	}
	t.request.Model = t.Model
	return t.addTo(&t.request)
}

func (s service) tokenize(out *api.Response, r *http.Request) error {
	var request tokenizeRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	encode := s.encodeText
	if len(request.Messages) > 0 {
		encode = s.encodeConversation
	}
	ids, task, err := encode(r.Context(), out, &request)
	if err != nil {
		return err
	}
	fields := object{"tokens": append([]int{}, ids...), "count": len(ids)}
	switch task := task.(type) {
	case *pipeline.Generator:
		fields["max_model_len"] = task.Info().ContextLength
	case interface{ MaxLength() int }:
		fields["max_model_len"] = task.MaxLength()
	}
	if request.WithStrings {
		tokens := make([]string, len(ids))
		for i, id := range ids {
			tokens[i] = task.Tokenizer().Token(id)
		}
		fields["token_strs"] = tokens
	}
	return out.JSON(fields)
}

func (s service) encodeText(ctx context.Context, _ *api.Response, t *tokenizeRequest) (ids []int, _ reader, _ error) {
	m, task, err := s.enterReader(ctx, t.Model)
	if err != nil {
		return nil, nil, err
	}
	defer m.Leave()
	var opts []tokenizer.EncodeOption
	if !*t.AddSpecial {
		opts = append(opts, tokenizer.WithoutSpecialTokens())
	}
	text := *cmp.Or(t.Prompt, t.Content)
	err = fair.Preparation.Run(ctx, fair.TimeFor(len(text)), func(context.Context) error {
		ids = task.Tokenizer().Encode(text, opts...)
		return nil
	})
	return ids, task, err
}

func (s service) encodeConversation(ctx context.Context, out *api.Response, t *tokenizeRequest) ([]int, reader, error) {
	run, err := s.Start(ctx, out, &t.request)
	if err != nil {
		return nil, nil, err
	}
	defer run.Leave()
	ids, err := run.PromptIDs(ctx, 0)
	return ids, run.Generator, err
}

func (s service) detokenize(out *api.Response, r *http.Request) error {
	var request struct {
		Model  string `json:"model"`
		Tokens []int  `json:"tokens"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	m, task, err := s.enterReader(r.Context(), request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()
	tok := task.Tokenizer()
	var size generate.Size
	for _, id := range request.Tokens {
		if id < 0 || id >= tok.Size() {
			return api.BadParam("tokens", "has %d, which is outside the vocabulary of %d", id, tok.Size())
		}
		if err := size.Add(2*len(tok.Token(id)), 0); err != nil {
			return err
		}
	}
	text := tok.Decode(request.Tokens)
	return out.JSON(object{"prompt": text, "content": text}) // vLLM's name, and llama.cpp's
}
