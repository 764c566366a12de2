package recipe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/tokenizer"
)

// Chat is the modality "message": texts go through the model's chat template.
type Chat struct {
	// KeepsEnding says that an input which is cut keeps the tokens that the template ends with.
	KeepsEnding bool

	template *tokenizer.ChatTemplate
	options  tokenizer.ChatOptions
}

// readChat takes the arguments of transformers' apply_chat_template.
func readChat(ctx context.Context, c *loader.Checkpoint, kind Kind, arguments map[string]any) (*Chat, error) {
	chat := &Chat{KeepsEnding: arguments["restore_suffix"] != false}
	chat.options.NoGenerationPrompt = arguments["add_generation_prompt"] != true
	chat.options.ContinueFinalMessage = arguments["continue_final_message"] == true
	for _, key := range []string{"chat_template", "max_length", "tools", "truncation"} {
		if arguments[key] != nil {
			return nil, unsupported("%s among the arguments of the chat template", key)
		}
	}
	chat.options.Variables = maps.Clone(arguments)
	delete(chat.options.Variables, "add_generation_prompt")
	var err error
	if chat.template, err = c.ChatTemplate(ctx); err != nil || kind != Scoring {
		return chat, err
	}
	pair := []tokenizer.Message{{Role: "query", Content: "QUERY0"}, {Role: "document", Content: "DOCUMENT0"}}
	rendered, err := chat.Render(ctx, "", pair)
	if err == nil && (!strings.Contains(rendered, pair[0].Content) || !strings.Contains(rendered, pair[1].Content)) {
		err = errors.New("the chat template has no place for the roles query and document")
	}
	return chat, err
}

// Render returns the text of a conversation, which any prompt opens as the system's message.
func (c *Chat) Render(ctx context.Context, prompt string, messages []tokenizer.Message) (string, error) {
	if prompt != "" {
		messages = slices.Concat([]tokenizer.Message{{Role: "system", Content: prompt}}, messages)
	}
	text, err := c.template.RenderContext(ctx, messages, c.options)
	if err != nil {
		return "", fmt.Errorf("the chat template: %w", err)
	}
	return text, nil
}
