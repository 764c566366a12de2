package grammar

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// sample returns a random match of a rule, unless that grows too long.
func sample(a *automaton, r *Rule, random *rand.Rand) (text []byte, ok bool) {
	for len(text) < 2000 {
		var next, closers []byte
		for b := range 256 {
			if b := byte(b); r.first.has(b) && (b < 0x80 || len(next) == 0 || random.IntN(8) == 0) {
				if next = append(next, b); strings.IndexByte(`"]},:`, b) >= 0 {
					closers = append(closers, b)
				}
			}
		}
		if r.nullable && (len(next) == 0 || random.IntN(4) == 0) {
			return text, true
		}
		if len(closers) > 0 && random.IntN(3) == 0 {
			next = closers
		}
		b := next[random.IntN(len(next))] // A rule has no dead ends.
		text, r = append(text, b), a.derive(r, b).rest
	}
	return nil, false
}

type backtracker struct{ *regexp2.Regexp }

func (b backtracker) MatchString(text string) bool {
	matches, _ := b.Regexp.MatchString(text)
	return matches
}

// checkSamples has an independent validator check some matches of a schema's rule, and returns how many there were.
func checkSamples(t *testing.T, schema []byte, rule *Rule, samples int) (checked int) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		e, err := regexp2.Compile(strings.ReplaceAll(source, "{Letter}", "{L}"), regexp2.ECMAScript|regexp2.Unicode)
		return backtracker{e}, err
	})
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if object, isObject := document.(map[string]any); isObject {
		delete(object, "$schema") // It may name one on the network.
	}
	_ = compiler.AddResource("schema.json", document)
	validator, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	a, random := plainAutomaton(), rand.New(rand.NewPCG(7, 8))
	for range samples {
		if text, ok := sample(a, rule, random); ok {
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
			if checked++; err != nil || validator.Validate(value) != nil {
				t.Errorf("%s allows %s: %v, %v", schema, text, err, validator.Validate(value))
				break
			}
		}
	}
	return checked
}

func TestFormatsAreValid(t *testing.T) {
	for name := range formats {
		schema := fmt.Sprintf(`{"format": %q}`, name)
		if checkSamples(t, []byte(schema), mustCompile(t, schema), 100) == 0 {
			t.Errorf("%s has no samples", name)
		}
	}
}

// randomSchema combines keywords over a few names and numbers, so that they often bear on one another.
func randomSchema(random *rand.Rand, depth int) string {
	keywords := []string{
		`"type": "object"`, `"type": ["string", "integer"]`, `"type": "array"`, `"type": "number"`, `"minimum": N`,
		`"exclusiveMaximum": N`, `"multipleOf": 1.5`, `"minLength": N`, `"maxLength": N`, `"pattern": "^[ab]+$"`,
		`"pattern": "^.?b"`, `"enum": [N, "a", "bb", null, [N, 1], {"a": N}]`, `"const": "a"`, `"required": ["a"]`,
		`"required": ["b"]`, `"minItems": N`, `"maxItems": N`, `"uniqueItems": true`, `"maxProperties": N`,
		`"minProperties": 1`, `"additionalProperties": false`,
	}
	if depth > 0 {
		keywords = append(keywords, `"properties": {"a": S, "b": S}`, `"properties": {"b": S}`, `"items": S`,
			`"prefixItems": [S, S]`, `"additionalProperties": S`, `"propertyNames": S`, `"items": {"$ref": "#"}`,
			`"patternProperties": {"^a": S, "^.?b": S}`, `"allOf": [S, S]`, `"anyOf": [S, S]`, `"oneOf": [S, S]`,
			`"oneOf": [S, S, S]`, `"oneOf": [S, S]`)
	}
	chosen := map[string]bool{}
	var parts []string
	for range 1 + random.IntN(3) {
		part := keywords[random.IntN(len(keywords))]
		if key, _, _ := strings.Cut(part, ":"); !chosen[key] {
			part = strings.ReplaceAll(part, "[N", "[ N")
			for strings.Contains(part, " N") {
				part = strings.Replace(part, " N", fmt.Sprint(" ", random.IntN(4)), 1)
			}
			for strings.Contains(part, "S") {
				part = strings.Replace(part, "S", randomSchema(random, depth-1), 1)
			}
			chosen[key], parts = true, append(parts, part)
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func TestRandomSchemasAllowOnlyValidTexts(t *testing.T) {
	random, checked := rand.New(rand.NewPCG(9, 10)), 0
	for range 250 {
		schema := randomSchema(random, 2)
		if rule, err := compile(schema, 64); err == nil {
			checked += checkSamples(t, []byte(schema), rule, 10)
		}
	}
	if checked < 1200 {
		t.Errorf("only %d texts were checked", checked)
	}
}

func TestBoundsAllowExactlyTheirNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for i := range 30 {
		lo := big.NewRat(random.Int64N(3000)-1500, 100)
		hi := new(big.Rat).Add(lo, big.NewRat(random.Int64N(1500), 100))
		step := big.NewRat([]int64{1, 7, 25, 100, 300}[i%5], 100)
		keywords := fmt.Sprintf(`"exclusiveMinimum": %s, "maximum": %s`, lo.FloatString(2), hi.FloatString(2))
		if i%10 > 0 {
			keywords += `, "multipleOf": ` + step.FloatString(2)
		}
		rule, _ := compile("{"+keywords+"}", 64)
		a := plainAutomaton()
		for hundredths := int64(-1600); hundredths < 3100; hundredths++ {
			n := big.NewRat(hundredths, 100)
			decimals, _ := n.FloatPrec()
			end := a.walk(a.stateOf(rule), []byte(n.FloatString(decimals)))
			want := n.Cmp(lo) > 0 && n.Cmp(hi) <= 0 && new(big.Rat).Quo(n, step).IsInt()
			if got := end != dead && a.rules[end].nullable; got != want {
				t.Fatalf("%s on %s: got %v", keywords, n.FloatString(2), got)
			}
		}
	}
}

// WICK_TEST_SCHEMA_SUITE names the folder tests/draft2020-12 of json-schema-org/JSON-Schema-Test-Suite.
func TestTheOfficialSuite(t *testing.T) {
	folder := os.Getenv("WICK_TEST_SCHEMA_SUITE")
	if folder == "" {
		t.Skip("WICK_TEST_SCHEMA_SUITE is not set")
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	var schemas, accepted, sampled int
	for _, file := range files {
		var groups []struct {
			Schema json.RawMessage
			Tests  []struct {
				Data  json.RawMessage
				Valid bool
			}
		}
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &groups) != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		for _, g := range groups {
			rule, err := compile(string(g.Schema), 64)
			if schemas++; err != nil {
				t.Logf("%s: %v", filepath.Base(file), err)
				continue
			}
			accepted, sampled = accepted+1, sampled+checkSamples(t, g.Schema, rule, 200)
			for _, c := range g.Tests {
				var text bytes.Buffer
				if json.Compact(&text, c.Data) == nil && !c.Valid && matches(rule, text.String()) {
					t.Errorf("%s allows %s", g.Schema, c.Data)
				}
			}
		}
	}
	if t.Logf("accepted %d of %d schemas, and checked %d samples", accepted, schemas, sampled); accepted < 160 {
		t.Error("too few are accepted")
	}
}
