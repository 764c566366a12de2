package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/thought"
)

// A turn is where a prompt leaves the assistant.
type turn struct {
	splitter thought.Splitter // each answer takes a copy
	begun    string           // the start of the answer, if the prompt holds it
	images   []placedImage
}

// noThoughts is the splitter for a prompt that is no chat.
var noThoughts = thought.Splitter{Style: thought.Think, Phase: thought.Answering}

// openTurn returns the text of a prompt that ends in the assistant's turn, as the request wants it.
func (g *Generator) openTurn(ctx context.Context, r *request, messages []Message) (string, turn, error) {
	last, chat := messages[len(messages)-1], r.chat
	if chat.ContinueFinalMessage && (last.Role != "assistant" || len(last.ToolCalls) > 0) {
		return "", turn{}, invalid("to be continued, the final message must be the assistant's, without tool calls")
	}
	if len(chat.Tools) > 0 || slices.ContainsFunc(messages, usesTools) {
		var err error
		if messages, chat.Tools, err = g.toolAdapter().Present(messages, chat.Tools); err != nil {
			return "", turn{}, invalid("%w", err)
		}
	}
	// Few templates would write thoughts that no answer follows, so these go after the start of a new turn.
	inThoughts := chat.ContinueFinalMessage && last.Content == "" && last.Reasoning != "" && len(messages) > 1
	if inThoughts {
		messages, chat.ContinueFinalMessage = messages[:len(messages)-1], false
	}
	chat.Variables = g.templateVariables(r, inThoughts)
	text, err := g.template.RenderContext(ctx, messages, chat)
	if err != nil {
		return "", turn{}, invalid("%w", err)
	}

	var t turn
	if chat.ContinueFinalMessage {
		t.begun = asRendered(last.Content, text)
	}
	style := g.thoughtStyle()
	phase, begun := style.PhaseAfter(text, t.begun)
	resumed := phase == thought.Thinking && t.begun != ""
	if inThoughts {
		if phase != thought.Thinking {
			text += style.Opening()
		}
		text, phase, resumed = text+last.Reasoning, thought.Thinking, true
	}
	mayThink := r.mayThink()
	if !mayThink {
		var skip string
		skip, phase = style.Skip(phase)
		text += skip
	}
	if phase == thought.Before && r.bound() && (!mayThink || !g.Reasons()) {
		phase = thought.After
	}
	t.begun, t.splitter = begun, thought.Splitter{
		Style: style, Phase: phase, Resumed: resumed, Bound: r.bound(), Tight: r.textRule.MayStartWith(" \t\r\n"),
		Raw: !r.splitThoughts && (mayThink || !r.bound()),
	}
	return text, t, nil
}

func usesTools(m Message) bool { return m.Role == "tool" || len(m.ToolCalls) > 0 }

// asRendered returns the content that a prompt ends with, since a template may have trimmed it.
func asRendered(content, prompt string) string {
	if strings.HasSuffix(prompt, content) {
		return content
	}
	return strings.TrimSpace(content)
}

// rule returns the grammar for the rest of a turn, or nil if it is free.
func (t *turn) rule(ctx context.Context, r *request) (*grammar.Rule, error) {
	text, calls, s := r.textRule, r.callRule, t.splitter
	switch {
	case text == nil && calls == nil:
		return nil, nil
	case !r.bound() && s.Phase == thought.Before:
		text = r.syntax.AfterText(calls, s.Style.Open)
	case !r.bound():
		text = r.syntax.AfterText(calls)
	case text != nil && t.begun != "":
		var err error
		if text, err = grammar.After(ctx, text, t.begun); err != nil {
			return nil, invalid("%w", err)
		} else if text == nil {
			return nil, invalid("the final message is not the start of an answer that the schema or the regex allows")
		}
		calls = nil
	}
	return s.Style.Rule(s.Phase, text, calls, s.Tight), nil
}
