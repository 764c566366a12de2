package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// harmless lists OpenAI's parameters that change no answer.
var harmless = []string{
	"metadata", "prediction", "prompt_cache_key", "prompt_cache_retention", "safety_identifier", "service_tier", "store", "user",
}

// readBody reads to the end, which is also what lets net/http notice a client that hangs up later.
func readBody(out *response, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := failure(http.StatusRequestEntityTooLarge, "request_too_large", "the request is larger than the server's limit of %d bytes", limit)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	// The client's time starts now, since its request may have waited for the models. A failure shows in the read.
	control, deadline := http.NewResponseController(out.writer), time.Now().Add(out.patience)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // Reading may write "100 Continue".
	body, err := io.ReadAll(http.MaxBytesReader(out.writer, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, failure(http.StatusRequestTimeout, "timeout", "the request took longer to arrive than the server's --client-timeout")
	}
	if err != nil {
		return nil, failure(http.StatusBadRequest, "invalid_body", "the request was cut off: %v", err)
	}
	return body, nil
}

// decode reads a JSON request into a struct. It refuses a parameter that the struct lacks, unless that is null or harmless.
func (s *Server) decode(out *response, r *http.Request, into any) error {
	body, err := readBody(out, r, s.config.MaxBody)
	if err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	var given map[string]json.RawMessage
	if !utf8.Valid(body) {
		return failure(http.StatusBadRequest, "invalid_body", "the body is not UTF-8")
	}
	if err := json.Unmarshal(body, &given); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return failure(http.StatusBadRequest, "invalid_body", "the body is not JSON, at byte %d: %v", syntax.Offset, err)
		}
		return failure(http.StatusBadRequest, "invalid_body", "the body must be a JSON object")
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(into).Elem()) {
		if name := field.Tag.Get("json"); name != "" {
			delete(given, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !isNull(given[name]) && !slices.Contains(harmless, name) {
			return unsupported(name, "leave it out")
		}
	}
	err = json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badParam(strings.TrimPrefix(wrong.Field, "generation."), "cannot be a JSON %.40s", wrong.Value)
	}
	return err
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// oneOrMany is a value or a list of them.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	var one T
	if !isNull(data) && json.Unmarshal(data, &one) == nil {
		*list = []T{one}
		return nil
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// inputs are texts or lists of token ids, given singly or in a list.
type inputs struct {
	texts oneOrMany[string]
	ids   oneOrMany[[]int]
}

func (in *inputs) UnmarshalJSON(data []byte) error {
	if *in = (inputs{}); bytes.ContainsRune(data, '"') || isNull(data) {
		return json.Unmarshal(data, &in.texts)
	}
	return json.Unmarshal(data, &in.ids)
}

func (in *inputs) count() int { return len(in.texts) + len(in.ids) }

// checkCount checks the length of a list.
func checkCount(param string, count, most int) error {
	if count < 1 || count > most {
		return badParam(param, "must have from 1 to %d items, not %d", most, count)
	}
	return nil
}
