package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wick/wick/internal/fair"
)

// A Dialect lists the parameters of a protocol that change no answer: those of a request, and of the objects within.
type Dialect struct {
	Harmless, HarmlessWithin []string
}

// A Shorthand is a struct that a request may write as a string. So it may a list of one such struct, but not the items
// of a list, whose memory is estimated by their braces.
type Shorthand interface{ FromText(string) }

// A Variant is a struct for objects of several types. If its type is not supported, Refusal says what to send instead.
// That is a better thing to tell than the keys of that type which the struct lacks.
type Variant interface{ Refusal() string }

// maxObjects bounds the messages, tool calls and tools of a request, each far larger in memory than in JSON.
const maxObjects = 100_000

// decodedSize estimates the memory that a JSON body takes once it is decoded.
func decodedSize(body []byte) int {
	const objectBytes, itemBytes = 256, 32
	objects, items := min(bytes.Count(body, []byte("{")), maxObjects), bytes.Count(body, []byte(","))
	return 2*len(body) + objectBytes*objects + itemBytes*items
}

// ReadJSON reads a request into a struct, as [Dialect.Decode] does, in its turn among costly requests.
func (b *Bodies) ReadJSON(out *Response, r *http.Request, dialect Dialect, into any) error {
	body, err := b.read(out, r, b.maxJSON, decodedSize)
	if err != nil {
		return err
	}
	return fair.Preparation.Run(r.Context(), fair.TimeFor(len(body)), func(ctx context.Context) error {
		return dialect.Decode(ctx, body, into)
	})
}

// Decode reads JSON into a struct, and then calls the struct's Check method if it has one. At any depth, it
// refuses a parameter that the struct lacks, unless that is empty or harmless.
func (d Dialect) Decode(ctx context.Context, body []byte, into any) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) {
		return Failure(http.StatusBadRequest, "invalid_body", "the body is not UTF-8")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &struct{}{})); ok {
		return Failure(http.StatusBadRequest, "invalid_body", "the body is not JSON, at byte %d: %v",
			syntax.Offset, syntax)
	}
	if bytes.TrimSpace(body)[0] != '{' {
		return Failure(http.StatusBadRequest, "invalid_body", "the body must be a JSON object")
	}
	walk := &decoder{Dialect: d, ctx: ctx, tokens: json.NewDecoder(bytes.NewReader(body))}
	walk.fields = map[reflect.Type]map[string][]int{}
	walk.tokens.UseNumber()
	if err := walk.value("", reflect.ValueOf(into).Elem()); err != nil {
		return err
	}
	if request, ok := into.(interface{ Check() error }); ok {
		return request.Check()
	}
	return nil
}

// A decoder walks structs and lists of them itself, so that it knows where it is. The rest is left to package json.
type decoder struct {
	Dialect
	ctx     context.Context
	tokens  *json.Decoder
	fields  map[reflect.Type]map[string][]int // the index of each field, by its name in JSON
	objects int
}

func (d *decoder) value(param string, into reflect.Value) error {
	if !holdsStructs(into.Type()) {
		err := d.tokens.Decode(into.Addr().Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return BadParam(param, "cannot be a JSON %.40s", wrong.Value)
		}
		return err
	}
	into.SetZero()
	token, err := d.tokens.Token()
	text, isText := token.(string)
	switch isList := into.Kind() == reflect.Slice; {
	case err != nil || token == nil:
		return err
	case isText && !strings.HasSuffix(param, "]") && setText(into, text):
		return nil
	case isList && token != json.Delim('['):
		return BadParam(param, "must be a list")
	case isList:
		err = d.list(param, into)
	case token != json.Delim('{'):
		return BadParam(param, "must be an object")
	default:
		err = d.object(param, into)
	}
	if err == nil {
		_, err = d.tokens.Token() // the closing bracket
	}
	return err
}

// setText reads a string into a [Shorthand] or a list of those, and reports whether it is either.
func setText(into reflect.Value, text string) bool {
	if into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		into = into.Index(0)
	}
	short, ok := into.Addr().Interface().(Shorthand)
	if ok {
		short.FromText(text)
	}
	return ok
}

// holdsStructs reports whether a type is a struct without a decoder of its own, or a pointer to or a list of those.
func holdsStructs(t reflect.Type) bool {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return false
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		return holdsStructs(t.Elem())
	}
	return t.Kind() == reflect.Struct
}

func (d *decoder) list(param string, into reflect.Value) error {
	for i := 0; d.tokens.More(); i++ {
		if d.objects++; d.objects > maxObjects {
			return BadParam(param, "takes the request past the limit of %d objects in lists", maxObjects)
		}
		into.Grow(1)
		into.SetLen(i + 1)
		if err := d.value(fmt.Sprintf("%s[%d]", param, i), into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) object(param string, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	fields, prefix, accepted := d.fieldsOf(into.Type()), param+".", d.HarmlessWithin
	if param == "" {
		prefix, accepted = "", d.Harmless
	}
	var unsupported error
	for d.tokens.More() {
		token, err := d.tokens.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		var unknown json.RawMessage
		target := reflect.ValueOf(&unknown).Elem()
		if index, known := fields[strings.ToLower(name)]; known {
			target = into.FieldByIndex(index)
		}
		if err := d.value(prefix+name, target); err != nil {
			return err
		}
		if unsupported == nil && !IsEmpty(unknown) && !slices.Contains(accepted, name) {
			unsupported = Unsupported(prefix+name, "leave it out")
		}
		if err := d.yield(); err != nil {
			return err
		}
	}
	if variant, ok := into.Addr().Interface().(Variant); ok && variant.Refusal() != "" {
		return Unsupported(param, variant.Refusal())
	}
	return unsupported
}

// yield lets shorter requests go first, once this one has proved long.
func (d *decoder) yield() error {
	if d.tokens.InputOffset() < smallBody {
		return nil
	}
	return fair.Yield(d.ctx)
}

func (d *decoder) fieldsOf(t reflect.Type) map[string][]int {
	if d.fields[t] == nil {
		d.fields[t] = map[string][]int{}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				d.fields[t][name] = field.Index
			}
		}
	}
	return d.fields[t]
}

// IsEmpty reports whether a value asks for nothing. An empty object may, as a feature with its default settings.
func IsEmpty(value json.RawMessage) bool {
	return IsNull(value) || string(value) == "[]" || string(value) == `""`
}

// IsNull reports whether a value is null or was left out.
func IsNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }
