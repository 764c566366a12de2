package tokenizer_test

import (
	"fmt"
	"log"

	"github.com/wick/wick/tokenizer"
)

func ExampleParse() {
	t, err := tokenizer.Parse([]byte(`{
		"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
		"model": {"type": "BPE", "vocab": {"g": 0, "o": 1, "Ġ": 2, "go": 3, "Ġgo": 4}, "merges": ["g o", "Ġ go"]},
		"decoder": {"type": "ByteLevel"}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	ids := t.Encode("go goo")
	fmt.Println(ids, t.Decode(ids))
	// Output: [3 4 1] go goo
}

func ExampleTokenizer_EncodePair() {
	t, err := tokenizer.New(tokenizer.Vocabulary{
		Algorithm: tokenizer.WordPiece,
		Tokens:    []string{"[UNK]", "[CLS]", "[SEP]", "wick", "##s", "burn"},
		Prefix:    []int{1},
		Suffix:    []int{2},
		Lowercase: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	e := t.EncodePair("Wick", "Wicks burn slowly", tokenizer.MaxLength(7))
	fmt.Println(t.Decode(e.IDs), e.SegmentIDs, e.Dropped)
	// Output: [CLS] wick [SEP] wicks burn [SEP] [0 0 0 1 1 1 1] 1
}

func ExampleChatTemplate_Render() {
	template, err := tokenizer.ParseChatTemplate(
		`{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }}; {% endfor %}`+
			`{% if add_generation_prompt %}assistant:{% endif %}`,
		map[string]string{"bos_token": "<s>"})
	if err != nil {
		log.Fatal(err)
	}
	prompt, err := template.Render([]tokenizer.Message{{Role: "user", Content: "Hello"}}, tokenizer.ChatOptions{})
	fmt.Println(prompt, err)
	// Output: <s>user: Hello; assistant: <nil>
}
