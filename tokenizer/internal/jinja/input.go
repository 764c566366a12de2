package jinja

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An Object is a mapping whose keys keep their order.
type Object []Field

// A Field is an entry of an [Object].
type Field struct {
	Key   string
	Value any
}

// input turns the caller's variables into values, and adds up their size, which is about that of their JSON.
type input struct{ size int }

func (in *input) value(r *renderer, v any) any {
	in.size += len(`"",`)
	switch v := v.(type) {
	case nil, bool:
		return v
	case string:
		in.size += len(v)
		return validUTF8(v)
	case json.RawMessage:
		in.size += len(v)
		return r.readJSON(string(v))
	case []any:
		l := r.makeList(plainList, len(v))
		for i, item := range v {
			l.items[i] = in.value(r, item)
		}
		return l
	case Object:
		d := &dict{entries: make([]entry, 0, len(v))}
		for _, field := range v {
			r.put(d, in.value(r, field.Key), in.value(r, field.Value))
		}
		return d
	}
	fail("a variable cannot be a %T", v)
	return nil
}

// validUTF8 replaces each stray byte by U+FFFD.
func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.Map(func(c rune) rune { return c }, s)
}

// fromJSON is the filter from_json, which transformers lacks but some templates use.
func fromJSON(c *call) any {
	text := c.text(c.self)
	c.reserve(len(text))
	if !json.Valid([]byte(text)) {
		fail("%s is given %.40q, which is not JSON", c.name, text)
	}
	return c.readJSON(text)
}

// A jsonReader reads valid JSON as Python does: keys keep their order, and 1.0 stays apart from 1. It knows the size
// of each array and object beforehand, and most strings are parts of the text, so it leaves next to no garbage.
type jsonReader struct {
	*renderer
	rest  string
	sizes []int32 // of the arrays and objects still to come
}

func (r *renderer) readJSON(text string) any {
	r.spend(len(text) / 4)
	j := jsonReader{r, validUTF8(text), containerSizes(text)}
	return j.value()
}

// containerSizes counts the items of each array and object, in the order in which they open.
func containerSizes(text string) []int32 {
	var (
		sizes    []int32
		open     []int // positions in sizes
		previous byte
	)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c <= ' ' {
			continue
		}
		if c == ',' || (previous == '[' || previous == '{') && c != ']' && c != '}' {
			sizes[open[len(open)-1]]++
		}
		previous = c
		switch c {
		case '"':
			i += quotedLength(text[i:]) - 1
		case '[', '{':
			open, sizes = append(open, len(sizes)), append(sizes, 0)
			if len(open) > maxDataDepth {
				fail("%w: JSON is nested more than %d deep", ErrLimit, maxDataDepth)
			}
		case ']', '}':
			open = open[:len(open)-1]
		}
	}
	return sizes
}

func (j *jsonReader) value() any {
	j.spend(1)
	j.rest = strings.TrimLeft(j.rest, " \t\r\n,:]}") // The sizes say where each container ends.
	switch j.rest[0] {
	case '[':
		l := j.makeList(plainList, j.open())
		for i := range l.items {
			l.items[i] = j.value()
		}
		return l
	case '{':
		size, d := j.open(), j.newDict()
		d.entries = make([]entry, 0, size)
		for range size {
			j.put(d, j.value(), j.value())
		}
		return d
	case '"':
		return j.string(j.take(quotedLength(j.rest)))
	}
	end := strings.IndexAny(j.rest, " \t\r\n,]}")
	if end < 0 {
		end = len(j.rest)
	}
	return jsonWord(j.take(end))
}

func (j *jsonReader) take(n int) string {
	taken := j.rest[:n]
	j.rest = j.rest[n:]
	return taken
}

func (j *jsonReader) open() (size int) {
	j.take(1)
	size, j.sizes = int(j.sizes[0]), j.sizes[1:]
	return size
}

func (j *jsonReader) string(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	j.reserve(len(quoted))
	var s string
	if err := json.Unmarshal([]byte(quoted), &s); err != nil {
		panic(err)
	}
	return s
}

func jsonWord(word string) any {
	switch {
	case word == "null":
		return nil
	case word == "true" || word == "false":
		return word == "true"
	case strings.ContainsAny(word, ".eE"):
		f, _ := parseFloat(word)
		return f
	}
	if n, err := strconv.Atoi(word); err == nil {
		return n
	}
	return bigInt(word)
}
