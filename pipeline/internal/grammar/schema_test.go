package grammar

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func compile(schema string, maxDepth int) (*Rule, error) {
	return (&Compiler{MaxDepth: maxDepth}).Compile(context.Background(), []byte(schema))
}

// plainAutomaton may grow without limit.
func plainAutomaton() *automaton {
	a := newAutomaton()
	a.ctx, a.limit = context.Background(), Unbounded
	return a
}

func mustCompile(tb testing.TB, schema string) *Rule {
	tb.Helper()
	rule, err := compile(schema, 64)
	if err != nil {
		tb.Fatalf("%.200s: %v", schema, err)
	}
	return rule
}

func matches(r *Rule, text string) bool {
	a := plainAutomaton()
	end := a.walk(a.stateOf(r), []byte(text))
	return end != dead && a.rules[end].nullable
}

// joined formats each number below n, with commas between.
func joined(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestWhatSchemasMatch(t *testing.T) {
	for _, c := range []struct{ schema, yes, no string }{ // texts are separated by |
		{`{"type": "integer"}`, `0|-12|999999999999999999`, `|01|1.0|-|+1|9999999999999999999| 1|1 `},
		{`{"type": "number"}`, `1|-0.5|2e10|1.5E-07`, `.5|1.|1e|1e999|NaN`},
		{`{"type": ["boolean", "null"]}`, `true|false|null`, `True|0|"true"`},
		{`{"type": "string"}`, `""|"é東🙂"|"\"\\\/\n\u00e9\ud83d\uDE42"`, `"|"\x"|"\u12"|"\ud83d"|"\ude42\ud83d"|"a"b"` + "|\"\n\""},
		{`{"minLength": 2, "maxLength": 3}`, `"ab"|"🙂🙂🙂"|"\n\ud83d\ude42"`, `"🙂"|"abcd"|"\ud83d\ude42"`},
		{`{"enum": ["\u00e9<", 1, 12, null, {"b": [1, 2], "a": []}]}`, `"é<"|1|12|null|{"b":[1, 2],"a":[]}`, `2|"é"|{"b":[1],"a":[]}`},
		{`{"type": "integer", "enum": ["a", 1, 2.0, 2.5]}`, `1|2.0`, `"a"|2.5`},
		{`{"enum": ["ab", "a", "", "abc", "ab", "b", 1, 10, 101]}`, `""|"a"|"ab"|"abc"|"b"|1|10|101`, `"ac"|"abcd"|"|0|100|1011`},
		{`{"const": "x", "title": "T", "x-order": 1}`, `"x"`, `"y"`},
		{`{"items": {"type": "integer"}, "minItems": 1, "maxItems": 2}`, "[1]|[1, 2]|[\n  1,\n  2\n]", `[]|[1,2,3]|[1,]|[,1]|[1,  2]|["a"]`},
		{`{"type": "array", "items": false}`, `[]`, `[1]`},
		{`{"type": "array", "maxItems": 0}`, `[]`, `[1]`},
		{
			`{"properties": {"z": {}, "m": {"type": "null"}, "a": true, "no": false}, "required": ["m"]}`,
			`{"m":null}|{"z":[{"k":1}],"m":null}|{ "m": null, "a": 1 }`,
			`{}|{"z":1}|{"m":null,"z":1}|{,"m":null}|{"m":null,}|{"m":null,"m":null}|{"m":null,"x":1}|{"m":null,"no":1}`,
		},
		{`{"properties": {"a": {}, "b": {}}}`, `{}|{"a":1}|{"b":1}|{"a":1,"b":1}`, `{"a":1"b":1}|{,"b":1}`},
		{`{"properties": {"pattern": {"const": 1}, "$ref": {"const": 2}}}`, `{"pattern":1,"$ref":2}`, `{"pattern":2}`},
		{`{"additionalProperties": {"type": "integer"}}`, `{}|{"a":1,"":2}`, `{"a":"b"}`},
		{`{"required": ["a", "a"], "additionalProperties": {"type": "null"}}`, `{"a":null}`, `{}|{"a":1}`},
		{`{"type": "object", "properties": {}}`, `{}`, `{"a":1}`},
		{`{"type": "object"}`, `{}|{"a":{"b":[1,true,"c"]}}`, `[]|1|{"a"}|{a:1}|{` + "\n" + strings.Repeat(" ", 41) + `"a":1}`},
		{`{"type": "string", "anyOf": [{"type": "integer"}, {"maxLength": 1}]}`, `"a"`, `1|"ab"`},
		{`{"anyOf": [{"required": ["a", "b"]}, {"required": ["a", "c"]}]}`, `{"a":1,"b":1}|{"a":1,"c":1}`, `{"a":1}`},
		{`{"allOf": [{"$ref": "#/definitions/a~1b%20c"}], "definitions": {"a/b c": {"const": 1}}}`, `1`, `2`},
		{`{"anyOf": [{"const": 0}, {"items": {"$ref": "#"}}]}`, `0|[]|[[[0],0],[]]`, `[1]|[[0]`},
		{`{"anyOf": [{"items": {"$ref": "#/$defs/b"}}, {"$ref": "#/$defs/b"}], "$defs": {"b": {"$ref": "#"}}}`, `[]|[[],[[]]]`, `1`},
		{`{"anyOf": [{"const": 0}, {"items": {"$ref": "#/anyOf/0"}}]}`, `[0]`, `[[0]]`},
		{`{"items": {"$id": "in", "$ref": "#/$defs/a", "$defs": {"a": {"const": 1}}}, "$defs": {"a": {}}}`, `[1]`, `[2]`},

		{`{"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991}`, `0|-9007199254740991`, `9007199254740992|-0|01`},
		{`{"exclusiveMinimum": 0, "exclusiveMaximum": 1}`, `0.5|0.0001|1e-07|2.5E-9`, `0|0.0|1|0.99999999999999999999|1e0|1e1`},
		{`{"minimum": 1e20, "type": "integer"}`, `100000000000000000000`, `99`},
		{`{"minimum": 1, "exclusiveMinimum": true, "maximum": 2, "type": "integer"}`, `2`, `1`},
		{`{"type": "integer", "multipleOf": 86400}`, `0|-172800`, `86401|8640`},
		{`{"pattern": "b\"", "maxLength": 3}`, `"b\""|"éb\""|"b\"\n"`, `"b"|"aab\""`},
		{`{"pattern": "^(ab)+$", "minLength": 3, "maxLength": 5}`, `"abab"`, `"ab"|"ababab"`},
		{`{"format": "date"}`, `"2024-02-29"|"2000-02-29"|"1999-12-31"`, `"2023-02-29"|"1900-02-29"|"2024-04-31"|"0000-01-01"`},
		{`{"format": "date-time"}`, `"2024-01-31T23:59:59Z"|"2024-01-31T00:00:00.5+01:00"`, `"2024-01-31T24:00:00Z"`},
		{`{"format": "email"}`, `"o'neil.b+x@mail.my-host.org"`, `"a@b"|"a..b@c.de"`},
		{`{"format": "uri"}`, `"https://a.org"|"ftp://10.0.0.1:21/a%20b?c=d#e"|"mailto:a@b.c"`, `"a.org"|"http://a b"`},
		{`{"format": "ipv6"}`, `"::"|"::1"|"fe80::a:1"|"1:2:3:4:5:6:7:8"`, `"1::2::3"|"1:2:3:4::5:6:7:8"`},
		{`{"format": "cuid", "pattern": "^c$"}`, `"c"`, `"d"`},
		{`{"format": "time", "pattern": "^\\d\\d:\\d\\d$"}`, `"12:30"`, `"12:30:00Z"`},
		{`{"enum": ["a", "bb", 1, 5], "const": "bb"}`, `"bb"`, `"a"|1`},
		{`{"enum": ["a", "bb", 1, 5, {"b": 1, "a": 2}], "minLength": 2, "maximum": 2, "required": ["a"]}`, `"bb"|1|{"b":1,"a":2}`, `"a"|5`},
		{`{"prefixItems": [{"const": 1}, {"const": 2}], "items": {"const": 3}, "minItems": 1}`, `[1]|[1,2]|[1,2,3,3]`, `[]|[2]|[1,3]`},
		{`{"items": [{"const": 1}], "additionalItems": false}`, `[]|[1]`, `[1,1]`},
		{`{"items": {"enum": [1, 2, 3]}, "uniqueItems": true, "maxItems": 2}`, `[]|[3]|[3,1]`, `[1,1]|[1,2,3]`},
		{`{"allOf": [{"properties": {"a": {"minimum": 1}}}, {"properties": {"a": {"maximum": 1}, "b": {}}, "required": ["b"]}]}`,
			`{"a":1,"b":2}|{"b":2}`, `{"a":2,"b":2}|{"a":1}`},
		{`{"properties": {"a": {"const": 1}}, "additionalProperties": {"const": 2}}`, `{"a":1,"ab":2,"":2}|{"b":2}`, `{"a":2}|{"a":1,"\u0061":2}`},
		{`{"patternProperties": {"^a": {"minimum": 1}, "b$": {"maximum": 1}}}`, `{"a":2,"b":0,"ab":1}`, `{"ab":2}|{"c":1}`},
		{`{"propertyNames": {"enum": ["a", "b"]}, "minProperties": 1, "maxProperties": 1}`, `{"b":1}`, `{}|{"c":1}|{"a":1,"b":1}`},
		{`{"oneOf": [{"minimum": 0, "type": "integer"}, {"maximum": 5, "type": "integer"}]}`, `6|-1`, `0|5`},
		{`{"properties": {"a": {}, "b": {}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`, `{"a":1}|{"b":1}`, `{}|{"a":1,"b":1}`},
		{`{"oneOf": [` + joined(300, `{"properties": {"k": {"const": %d}}, "required": ["k"]}`) + `]}`, `{"k":299}`, `{"k":300}`},
	} {
		rule := mustCompile(t, c.schema)
		for texts, want := range map[string]bool{c.yes: true, c.no: false} {
			for text := range strings.SplitSeq(texts, "|") {
				if matches(rule, text) != want {
					t.Errorf("%s matches %s: got %v", c.schema, text, !want)
				}
			}
		}
	}
}

func TestLenienceDropsOnlyWhatItReports(t *testing.T) {
	var notes []string
	c := &Compiler{MaxDepth: 64, Lenient: func(note string) { notes = append(notes, note) }}
	rule, err := c.Compile(t.Context(), []byte(`{"not": {}, "properties": {"next": {"$ref": "#"},
		"a": {"pattern": "a[ab]{30}$", "maxLength": 1}, "b": {"uniqueItems": true}, "c": {"multipleOf": 1234567, "maximum": 1e17}}}`))
	want := []string{
		`"not" at "#"`, `"pattern" at "#/properties/a"`, `"uniqueItems" at "#/properties/b"`, `"multipleOf" at "#/properties/c"`,
	}
	if err != nil || !slices.Equal(notes, want) || !matches(rule, `{"a":"x","b":[1,1],"c":1}`) || matches(rule, `{"a":"xx"}`) {
		t.Errorf("got %q, %v", notes, err)
	}
	if rule, err = c.Compile(t.Context(), []byte(`{"oneOf": [{}, {}]}`)); err != nil || !matches(rule, "1") {
		t.Errorf("overlapping alternatives: %v", err)
	}
}

func TestStringsAreWellFormedUTF8(t *testing.T) {
	a := plainAutomaton()
	start := a.stateOf(anyString)
	for lead := 0x80; lead <= 0xFF; lead++ {
		for second := range 256 {
			for _, rest := range []string{`"`, "\x80\"", "\xBF\xBF\""} {
				text := append([]byte{'"', byte(lead), byte(second)}, rest...)
				if got := a.rules[a.walk(start, text)] == empty; got != (utf8.Valid(text) && json.Valid(text)) {
					t.Fatalf("%q: got %v", text, got)
				}
			}
		}
	}
}

func TestRefusedSchemas(t *testing.T) {
	for _, c := range [][2]string{
		{"{\n\"type\": \"null\",\n}", "not JSON: line 3"},
		{``, "not JSON"},
		{`{} {}`, "not JSON"},
		{"{\"const\": \"\xE9\"}", "not UTF-8"},
		{`[]`, "must be an object"},
		{`{"items": 1}`, `"#/items", a schema must be an object`},
		{`{"type": "null", "type": "string"}`, `"type" appears twice`},
		{`{"type": "float"}`, `"float"`},
		{`{"properties": {"tags": {"contains": {}}}}`, `"#/properties/tags", the keyword "contains"`},
		{`{"type": "string", "format": "regex"}`, `"format" is not supported with the value "regex"`},
		{`{"anyOf": [{"pattern": "(a)\\1"}]}`, `"#/anyOf/0", the keyword "pattern" cannot be enforced: backreferences`},
		{`{"pattern": "a[ab]{30}$"}`, `"pattern" cannot be enforced: it is too complex`},
		{`{"oneOf": [{"type": "number"}, {"type": "integer"}]}`, `"oneOf"`},
		{`{"items": {"type": "string"}, "uniqueItems": true}`, `"uniqueItems"`},
		{`{"minProperties": 2}`, `"minProperties"`},
		{`{"multipleOf": 1234567}`, `"multipleOf"`},
		{`{"multipleOf": 0}`, "more than 0"},
		{`{"minimum": 1e999999999}`, "range of a float64"},
		{`{"minimum": "1"}`, "must be a number"},
		{`{"enum": ["ab"], "maxLength": 1}`, "no value"},
		{`{"pattern": "^a{3}$", "maxLength": 2}`, "no value"},
		{`{"allOf": [` + joined(30, `{"anyOf": [{"maxLength": %d}, {"minLength": 0}]}`) + `]}`, "limit of 100000"},
		{`{"allOf": [` + joined(30_000, `{"required": ["%d"]}`) + `]}`, "limit of 256"},
		{`{"enum": []}`, "enum must be"},
		{`{"maxItems": -1}`, "maxItems must be"},
		{`{"maxLength": "3"}`, "maxLength must be"},
		{`{"properties": []}`, "properties must be"},
		{`{"required": true}`, "required must be"},
		{`{"$ref": "other.json#/a"}`, "names nothing"},
		{`{"$ref": "#/$defs/a"}`, "names nothing"},
		{`false`, "no value"},
		{`{"minItems": 3, "maxItems": 2}`, "no value"},
		{`{"required": ["a"], "additionalProperties": false}`, "no value"},
		{`{"$ref": "#"}`, "without end"},
		{`{"properties": {"next": {"$ref": "#"}}, "required": ["next"]}`, "without end"},
		{strings.Repeat(`{"items":`, 64) + "{}" + strings.Repeat("}", 64), "limit of 64"},
		{strings.Repeat("[", 500_000), "not JSON"},
		{`{"enum": [` + joined(110_000, "%d") + `]}`, "limit of 100000"},
		{`{"anyOf": [` + joined(1000, `{"type": "string", "maxLength": %d}`) + `]}`, "anyOf has 1000 alternatives"},
		{`{"title": "` + strings.Repeat("a", MaxSchemaBytes) + `"}`, "larger than"},
	} {
		if _, err := compile(c[0], 64); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.100s: got %v, want an error with %s", c[0], err, c[1])
		}
	}
}

// Both of these would take billions of steps if shared parts were compiled or matched once for each way to reach them.
func TestSharedPartsAreSharedWork(t *testing.T) {
	var definitions strings.Builder
	for i := range 40 {
		fmt.Fprintf(&definitions, `"%d": {"anyOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]},`, i, i+1)
	}
	doubling, err := compile(`{"$ref": "#/$defs/0", "$defs": {`+definitions.String()+`"40": {"const": 1}}}`, 100)
	if err != nil || !matches(doubling, "1") {
		t.Errorf("the chain of references does not match: %v", err)
	}
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	ambiguous := mustCompile(t, `{"anyOf": [{"items": {"$ref": "#"}, "maxItems": 2}, {"items": {"$ref": "#"}}]}`)
	if !matches(ambiguous, nested(maxNesting)) || matches(ambiguous, nested(maxNesting+1)) {
		t.Error("nested arrays must match up to the limit, and no deeper")
	}
}

func TestTheSchemasOfARequestShareTheLimit(t *testing.T) {
	c, schema := &Compiler{MaxDepth: 64}, []byte(`{"properties": {"next": {"$ref": "#"}, `+joined(2000, `"%d": {}`)+`}}`)
	if _, err := c.Compile(t.Context(), schema); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Compile(t.Context(), schema); err == nil || !strings.Contains(err.Error(), "limit of 100000") {
		t.Errorf("got %v", err)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`{"anyOf": [{"enum": [0, [{"a": "b"}]]}, {"items": {"$ref": "#"}, "minItems": 1}]}`, `[[0]]`)
	f.Add(`{"properties": {"a": {"type": ["string"], "maxLength": 2}}, "required": ["a"]}`, `{"a": "\n"}`)
	f.Add(`true`, `{"a": [1.5e3, null]}`)
	f.Fuzz(func(t *testing.T, schema, text string) {
		if rule, err := compile(schema, 64); err == nil && matches(rule, text) && !json.Valid([]byte(text)) {
			t.Errorf("%s matches %s, which is not JSON", schema, text)
		}
	})
}
