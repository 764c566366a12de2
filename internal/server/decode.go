package server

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

// harmless lists OpenAI's parameters that change no answer.
var harmless = []string{
	"metadata", "prediction", "prompt_cache_key", "prompt_cache_retention", "safety_identifier",
	"service_tier", "store", "user",
}

// harmlessWithin lists the same for the objects inside a request: hints for caches and streams, and what clients and
// other servers note on a message, which comes back with the conversation.
var harmlessWithin = []string{
	"cache_control", "prompt_cache_breakpoint", "include_obfuscation", "continuous_usage_stats",
	"id", "index", "metadata", "status", "timestamp", "created_at", "finish_reason", "logprobs",
	"annotations", "citations", "parsed", "parsed_arguments",
	"provider_specific_fields", "extra_content", "reasoning_details", "thinking_blocks",
}

// maxObjects bounds the messages, tool calls and tools of a request, each far larger in memory than in JSON.
const maxObjects = 100_000

// decodedSize estimates the memory that a JSON body takes once it is decoded.
func decodedSize(body []byte) int {
	const objectBytes, itemBytes = 256, 32
	objects, items := min(bytes.Count(body, []byte("{")), maxObjects), bytes.Count(body, []byte(","))
	return 2*len(body) + objectBytes*objects + itemBytes*items
}

// decode reads a JSON request into a struct, as [decodeBody] does, in its turn among costly requests.
func (s *Server) decode(out *response, r *http.Request, into any) error {
	body, err := s.readBody(out, r, s.config.MaxBody, decodedSize)
	if err != nil {
		return err
	}
	return fair.Preparation.Run(r.Context(), fair.TimeFor(len(body)), func(ctx context.Context) error {
		return decodeBody(ctx, body, into)
	})
}

// decodeBody reads JSON into a struct, and then calls the struct's check method if it has one. At any depth, it
// refuses a parameter that the struct lacks, unless that is empty or harmless.
func decodeBody(ctx context.Context, body []byte, into any) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) {
		return failure(http.StatusBadRequest, "invalid_body", "the body is not UTF-8")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &struct{}{})); ok {
		return failure(http.StatusBadRequest, "invalid_body", "the body is not JSON, at byte %d: %v",
			syntax.Offset, syntax)
	}
	if bytes.TrimSpace(body)[0] != '{' {
		return failure(http.StatusBadRequest, "invalid_body", "the body must be a JSON object")
	}
	if err := decodeValue(ctx, "", body, into); err != nil {
		return err
	}
	if request, ok := into.(interface{ check(context.Context) error }); ok {
		return request.check(ctx)
	}
	return nil
}

// decodeValue reads a parameter's value, which must be valid JSON.
func decodeValue(ctx context.Context, param string, data []byte, into any) error {
	d := &decoder{ctx: ctx, tokens: json.NewDecoder(bytes.NewReader(data)), fields: map[reflect.Type]map[string][]int{}}
	d.tokens.UseNumber()
	return d.value(param, reflect.ValueOf(into).Elem())
}

// A decoder walks structs and lists of them itself, so that it knows where it is. The rest is left to package json.
type decoder struct {
	ctx     context.Context
	tokens  *json.Decoder
	fields  map[reflect.Type]map[string][]int // the index of each field, by its name in JSON
	objects int
}

func (d *decoder) value(param string, into reflect.Value) error {
	if !holdsStructs(into.Type()) {
		err := d.tokens.Decode(into.Addr().Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return badParam(param, "cannot be a JSON %.40s", wrong.Value)
		}
		return err
	}
	into.SetZero()
	token, err := d.tokens.Token()
	switch isList := into.Kind() == reflect.Slice; {
	case err != nil || token == nil:
		return err
	case isList && token != json.Delim('['):
		return badParam(param, "must be a list")
	case isList:
		err = d.list(param, into)
	case token != json.Delim('{'):
		return badParam(param, "must be an object")
	default:
		err = d.object(param, into)
	}
	if err == nil {
		_, err = d.tokens.Token() // the closing bracket
	}
	return err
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
			return badParam(param, "takes the request past the limit of %d objects in lists", maxObjects)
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
	fields, prefix, accepted := d.fieldsOf(into.Type()), param+".", harmlessWithin
	if param == "" {
		prefix, accepted = "", harmless
	}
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
		if !isEmpty(unknown) && !slices.Contains(accepted, name) {
			return unsupported(prefix+name, "leave it out")
		}
		if err := d.yield(); err != nil {
			return err
		}
	}
	return nil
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

// isEmpty reports whether a value asks for nothing. An empty object may, as a feature with its default settings.
func isEmpty(value json.RawMessage) bool {
	return isNull(value) || string(value) == "[]" || string(value) == `""`
}
