package openai

import (
	"context"
	"crypto/rand"
	"maps"
	"time"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// A completion is the response to a request for a chat or a text completion.
type completion struct {
	*generation
	run *generate.Run
	out *api.Response

	idPrefix, kind string // how its id starts, and what it calls itself
	// render returns the JSON of a whole choice or, in a stream, of its next piece. It returns nil if that piece has
	// nothing to show.
	render func(index int, part pipeline.Answer) object
	// opening, if not nil, is the first event of each choice. Clients take it to be empty, as OpenAI's is.
	opening object
	echoed  generate.Size

	header object // the fields that the response, or each of its events, starts with
}

// send answers the request. If one of its choices fails, all do.
func (c *completion) send(ctx context.Context) error {
	c.header = object{
		"id": c.idPrefix + rand.Text(), "object": c.kind, "created": time.Now().Unix(), "model": c.run.Name,
	}
	choices := make([]object, max(1, len(c.request.Prompts))*c.request.Answers)
	opened := make([]bool, len(choices))
	err := c.run.Parts(ctx, c.Stream, c.echoed, func(index int, part pipeline.Answer) error {
		if !c.Stream {
			choices[index] = numbered(index, c.render(index, part), part.Reason)
			return nil
		}
		if !opened[index] {
			opened[index] = true
			if err := c.event(index, c.opening, ""); err != nil {
				return err
			}
		}
		return c.event(index, c.render(index, part), part.Reason)
	})
	if err != nil {
		return err
	}
	if !c.Stream {
		return c.out.JSON(c.envelope(choices, c.usage()))
	}
	if c.StreamOptions.IncludeUsage {
		if err := c.out.Event(c.envelope([]object{}, c.usage())); err != nil {
			return err
		}
	}
	return c.out.Data("[DONE]")
}

func (c *completion) event(index int, choice object, reason pipeline.FinishReason) error {
	if choice == nil {
		return nil
	}
	return c.out.Event(c.envelope([]object{numbered(index, choice, reason)}, nil))
}

func (c *completion) usage() object {
	used := c.run.Usage
	return object{
		"prompt_tokens": used.Prompt, "completion_tokens": used.Answer, "total_tokens": used.Prompt + used.Answer,
		"prompt_tokens_details":     object{"cached_tokens": used.Cached},
		"completion_tokens_details": object{"reasoning_tokens": used.Reasoning},
	}
}

func (c *completion) envelope(choices []object, usage object) object {
	fields := maps.Clone(c.header)
	if fields["choices"] = choices; usage != nil || c.StreamOptions.IncludeUsage {
		fields["usage"] = usage
	}
	if c.run.Warnings != nil && !c.out.Streaming() {
		fields["warnings"] = c.run.Warnings
	}
	return fields
}

func numbered(index int, fields object, reason pipeline.FinishReason) object {
	fields["index"], fields["finish_reason"] = index, nil
	if reason != "" {
		fields["finish_reason"] = reason
	}
	return fields
}
