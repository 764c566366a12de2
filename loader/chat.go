package loader

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/wick/wick/internal/textfile"
	"github.com/wick/wick/tokenizer"
)

// ChatTemplate returns the model's own chat template. The error matches [fs.ErrNotExist] if it has none, as base
// models do. If the model has a second template for tools, the result uses that one when it is given tools.
func (c *Checkpoint) ChatTemplate(ctx context.Context) (*tokenizer.ChatTemplate, error) {
	settings, err := c.tokenizerSettings(ctx)
	if err = cmp.Or(err, settings.noChat); err != nil {
		return nil, err
	}
	source, err := c.chatSource(ctx, settings)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(source) == "" {
		return nil, fmt.Errorf("%s: the chat template is empty", c.name)
	}
	template, err := tokenizer.ParseChatTemplate(source, settings.special)
	return template, c.named(err)
}

// ParseChatTemplate compiles a chat template of your own, which may use the model's bos_token and its kin.
func (c *Checkpoint) ParseChatTemplate(ctx context.Context, source string) (*tokenizer.ChatTemplate, error) {
	settings, err := c.tokenizerSettings(ctx)
	if err = cmp.Or(err, settings.noChat); err != nil {
		return nil, err
	}
	return tokenizer.ParseChatTemplate(source, settings.special)
}

const (
	templateFile     = "chat_template.jinja"
	toolTemplateFile = "additional_chat_templates/tool_use.jinja"
)

// chatSource looks where transformers does, in the same order.
func (c *Checkpoint) chatSource(ctx context.Context, settings tokenizerSettings) (string, error) {
	plain, err := c.readText(ctx, templateFile)
	if err == nil {
		forTools, err := c.readText(ctx, toolTemplateFile)
		return joinTemplates(plain, forTools), optional(err)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var source, forTools string
	var named []struct{ Name, Template string }
	if json.Unmarshal(settings.template, &source) != nil && json.Unmarshal(settings.template, &named) == nil {
		for _, entry := range named {
			switch entry.Name {
			case "default":
				source = entry.Template
			case "tool_use":
				forTools = entry.Template
			}
		}
	}
	if source == "" { // Older processors, of models that see images, saved it apart.
		var file struct {
			Source string `json:"chat_template"`
		}
		if err := optional(c.readJSON(ctx, "chat_template.json", &file)); err != nil {
			return "", err
		}
		source = file.Source
	}
	if source == "" {
		return "", absent("%s has no chat template; give it raw text to continue, or use an instruct model", c.name)
	}
	return joinTemplates(source, forTools), nil
}

func (c *Checkpoint) readText(ctx context.Context, name string) (string, error) {
	data, err := c.ReadFile(ctx, name)
	if err != nil {
		return "", err
	}
	text, err := textfile.Read(bytes.NewReader(data), name)
	return text, c.named(err)
}

// joinTemplates returns one template that chooses between the two as transformers does. forTools may be empty.
func joinTemplates(plain, forTools string) string {
	plain, forTools = strings.ReplaceAll(plain, "\r\n", "\n"), strings.ReplaceAll(forTools, "\r\n", "\n")
	if forTools == "" {
		return plain
	}
	// Jinja drops a template's last newline, and trims around a tag. A newline and an empty text shield each branch.
	branch := func(source string) string { return "\n" + strings.TrimSuffix(source, "\n") + `{{ "" }}` }
	return "{% if tools %}" + branch(forTools) + "{% else %}" + branch(plain) + "{% endif %}"
}
