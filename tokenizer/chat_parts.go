package tokenizer

import (
	"context"
	"strings"
	"time"
)

// content returns what a template is given as a message's content: its text or, if it has images, a list of parts.
func (m Message) content(inParts bool) any {
	if len(m.Images) == 0 && !inParts {
		return m.Content
	}
	texts := strings.Split(m.Content, ImageMark)
	if len(texts) != len(m.Images)+1 {
		texts = append(make([]string, len(m.Images)), strings.Join(texts, ""))
	}
	var parts []any
	for i, text := range texts {
		if i > 0 {
			parts = append(parts, with(nil, "type", "image"))
		}
		if text != "" || len(texts) == 1 {
			parts = append(parts, with(with(nil, "type", "text"), "text", text))
		}
	}
	return parts
}

// dropsPlainText reports whether the template reads only lists of parts, as some do that were written for images.
func (c *ChatTemplate) dropsPlainText() bool {
	const text = "WHAT_THE_USER_SAYS"
	shows := func(inParts bool) bool {
		variables, _ := c.variables(ChatOptions{})
		variables["messages"] = asGiven.messages([]Message{{Role: "user", Content: text}}, inParts)
		prompt, _ := c.compiled.Render(context.Background(), variables, time.Time{})
		return strings.Contains(prompt, text)
	}
	return strings.Contains(c.source, "image") && !shows(false) && shows(true)
}
