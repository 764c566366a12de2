package grammar

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

// object is a JSON object that remembers the order of its keys. The other values of a document are []any, string,
// json.Number, bool and nil.
type object struct {
	keys   []string
	values map[string]any
}

func (o *object) has(key string) bool {
	_, ok := o.values[key]
	return ok
}

// isResource reports whether the object is a schema with an address of its own, from which its references start.
func (o *object) isResource() bool {
	id, _ := o.values["$id"].(string)
	return id != "" && id[0] != '#'
}

func parseDocument(data []byte) (any, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8 text")
	}
	// This also bounds the nesting that readValue will meet.
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n")), err)
		}
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return readValue(decoder)
}

func readValue(d *json.Decoder) (any, error) {
	token, err := d.Token()
	if _, opens := token.(json.Delim); !opens {
		return token, err
	}
	var parts []any // of an object, keys and values by turns
	for d.More() {
		part, err := readValue(d)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err := d.Token(); err != nil || token == json.Delim('[') {
		return parts, err
	}
	o := &object{values: map[string]any{}}
	for i := 0; i < len(parts); i += 2 {
		key, _ := parts[i].(string)
		if o.has(key) {
			return nil, fmt.Errorf("the key %q appears twice in one object; keep one", key)
		}
		o.keys, o.values[key] = append(o.keys, key), parts[i+1]
	}
	return o, nil
}

var unescapeKey = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a JSON Pointer in a URI fragment, such as #/$defs/name. It also returns the root of the references
// that stand there.
func resolve(root any, ref string) (value, base any, found bool) {
	value, base = root, root
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil, nil, false
	}
	for _, step := range steps[1:] {
		switch v := value.(type) {
		case *object:
			if v.isResource() {
				base = v
			}
			if value, found = v.values[unescapeKey.Replace(step)]; !found {
				return nil, nil, false
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(v) {
				return nil, nil, false
			}
			value = v[i]
		default:
			return nil, nil, false
		}
	}
	return value, base, true
}

// Quote returns s as a JSON string, with no more escapes than it needs.
func Quote(s string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return strings.TrimSuffix(text.String(), "\n")
}
