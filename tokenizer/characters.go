package tokenizer

import (
	_ "embed"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// characters yields each character of text with its offset. A byte that is not UTF-8 counts as a character.
func characters(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); {
			_, size := utf8.DecodeRuneInString(text[at:])
			if !yield(at, text[at:at+size]) {
				return
			}
			at += size
		}
	}
}

// classTables holds Hugging Face tokenizers' character classes. Its stages follow several versions of Unicode, older
// and newer than Go's, and models were trained with its answers.
//
//go:embed classes.txt
var classTables string

var (
	isControl       = class("control") // what BERT's normaliser deletes
	isAccent        = class("accent")  // and what it strips
	isMark          = class("mark")
	isLetter        = class("letter") // \p{L}
	isNumber        = class("number") // \p{N}
	isDigit         = class("digit")
	isPunctuation   = class("punctuation") // with ASCII symbols such as $ and +
	isWordCharacter = class("word")
	isNormalizable  = class("normalizable") // decomposes or combines
)

// class returns the test for one line of classTables, which it reads when first needed.
func class(name string) func(rune) bool {
	type table struct {
		bounds []rune // the first and last of each run
		ascii  [utf8.RuneSelf]bool
	}
	contains := func(t *table, r rune) bool {
		i, found := slices.BinarySearch(t.bounds, r)
		return found || i%2 == 1
	}
	load := sync.OnceValue(func() *table {
		_, line, _ := strings.Cut(classTables, "\n"+name+" ")
		line, _, _ = strings.Cut(line, "\n")
		t := new(table)
		for field := range strings.FieldsSeq(line) {
			bound, _ := strconv.ParseInt(field, 16, 32)
			t.bounds = append(t.bounds, rune(bound))
		}
		for r := range t.ascii {
			t.ascii[r] = contains(t, rune(r))
		}
		return t
	})
	return func(r rune) bool {
		if r < utf8.RuneSelf {
			return load().ascii[r]
		}
		return contains(load(), r)
	}
}

// ideographs are the characters that BERT treats as words of their own.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
