package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// An Input is a prompt for [Generator.Answers]. The zero value is an empty text.
type Input struct {
	kind     promptKind
	text     string
	messages []Message
	ids      []int

	inputs nn.Inputs
	memory *tensor.Tensor
}

type promptKind int

const (
	textPrompt promptKind = iota
	chatPrompt
	idPrompt
)

// ChatInput is a conversation, as [Generator.Chat] takes it.
func ChatInput(messages []Message) Input { return Input{kind: chatPrompt, messages: messages} }

// TextInput is a text to be continued, as [Generator.Generate] takes it.
func TextInput(text string) Input { return Input{kind: textPrompt, text: text} }

// IDInput is a prompt that is already encoded, as [Generator.GenerateIDs] takes it.
func IDInput(ids []int) Input { return Input{kind: idPrompt, ids: ids} }

// encodePrompt returns the ids of a prompt, which fit the model, and where they leave the assistant.
func (g *Generator) encodePrompt(ctx context.Context, p Input, r *request) (ids []int, t turn, err error) {
	t.splitter = noThoughts
	switch {
	case p.kind == textPrompt:
		ids, err = g.encodeText(ctx, p.text)
		return ids, t, err
	case p.kind == idPrompt:
		if err := g.checkPrompt(p.ids); err != nil {
			return nil, t, err
		}
		return slices.Clone(p.ids), t, nil
	case g.templateErr != nil:
		return nil, t, g.templateErr
	case len(p.messages) == 0:
		return nil, t, invalid("the conversation has no messages")
	}
	if err := fair.Expect(ctx, fair.TimeFor(inputBytes(p.messages, r.chat))); err != nil {
		return nil, t, err
	}
	text, t, err := g.openTurn(ctx, r, p.messages)
	if err != nil {
		return nil, t, err
	}
	if slices.ContainsFunc(p.messages, hasImages) {
		if len(p.inputs.Spans)+len(p.inputs.Positions) > 0 {
			return nil, t, invalid("a prompt with images cannot have spans or positions of its own")
		}
		ids, t.images, err = g.encodeWithImages(ctx, r.vision, text, p.messages)
		return ids, t, err
	}
	ids, err = g.encodeText(ctx, text, tokenizer.WithoutSpecialTokens())
	return ids, t, err
}

// inputBytes estimates how much a chat template has to read before it starts.
func inputBytes(messages []Message, chat tokenizer.ChatOptions) (n int) {
	const perMessage = 32
	for _, m := range messages {
		n += perMessage + len(m.Content) + len(m.Reasoning)
		for _, call := range m.ToolCalls {
			n += len(call.Arguments)
		}
	}
	for _, tool := range chat.Tools {
		n += len(tool.Description) + len(tool.Parameters)
	}
	for _, value := range chat.Variables {
		raw, _ := value.(json.RawMessage)
		n += len(raw)
	}
	return n
}

// longestToken stands in, in bytes, where a tokenizer cannot bound its number of tokens.
const longestToken = 256

func (g *Generator) encodeText(ctx context.Context, text string, opts ...tokenizer.EncodeOption) ([]int, error) {
	limit := g.info.ContextLength
	if len(text)/longestToken > limit || len(text) > limit && g.tokenizer.MinTokens(text) > limit {
		return nil, fmt.Errorf("%w: the prompt has %d bytes and the model's context holds %d tokens; shorten it",
			ErrTooLong, len(text), limit)
	}
	if err := fair.Expect(ctx, fair.TimeFor(len(text))); err != nil {
		return nil, err
	}
	ids := g.tokenizer.Encode(text, opts...)
	return ids, g.checkPrompt(ids)
}

func (g *Generator) checkPrompt(prompt []int) error {
	if len(prompt) == 0 {
		return invalid("the prompt is empty")
	}
	if len(prompt) > g.info.ContextLength {
		return fmt.Errorf("%w: the prompt has %d tokens and the model's context holds %d; shorten it",
			ErrTooLong, len(prompt), g.info.ContextLength)
	}
	return g.checkIDs(slices.Values(prompt))
}

func (g *Generator) checkIDs(ids iter.Seq[int]) error {
	for id := range ids {
		if id < 0 || id >= g.info.VocabSize {
			return invalid("token id %d is outside the model's vocabulary of %d", id, g.info.VocabSize)
		}
	}
	return nil
}
