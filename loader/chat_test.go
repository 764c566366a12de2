package loader_test

import (
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/wick/wick/tokenizer"
)

func TestTemplateFilesAsPeopleSaveThem(t *testing.T) {
	saved := func(as encoding.Encoding) string {
		encode := func(text string) string { return must(as.NewEncoder().String(text)) }
		return files{
			"chat_template.jinja":                      encode("a\r\né {{ messages[0].content }}\r\n"),
			"additional_chat_templates/tool_use.jinja": encode("à\r{{ tools | length }}\r"),
		}.folder(t)
	}
	hi := []tokenizer.Message{{Role: "user", Content: "hi"}}
	for _, as := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		chat := must(open(t, saved(as)).ChatTemplate(t.Context()))
		for want, tools := range map[string][]tokenizer.Tool{"a\né hi": nil, "à\n1": {{Name: "add"}}} {
			if got := must(chat.Render(hi, tokenizer.ChatOptions{Tools: tools})); got != want {
				t.Errorf("%v: got %q, want %q", as, got, want)
			}
		}
	}
	for cause, folder := range map[string]string{
		"line 2 of chat_template.jinja is not UTF-8": saved(charmap.Windows1252),
		"save it":                    saved(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"the chat template is empty": files{"chat_template.jinja": "\uFEFF\r\n"}.folder(t),
	} {
		requireError(t, second(open(t, folder).ChatTemplate(t.Context())), cause)
	}
}
