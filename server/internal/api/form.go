package api

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
)

// ReadForm returns the contents of a form's parts by name. Nothing goes to disk, and file names are ignored. The
// parts that lists names may come several times, and their values are joined by commas.
func (b *Bodies) ReadForm(out *Response, r *http.Request, lists ...string) (map[string]string, error) {
	const maxParts = 32
	body, err := b.read(out, r, b.maxForm, func(body []byte) int { return len(body) })
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	defer func() { r.Body = http.NoBody }() // Only the form stays in memory.
	malformed := Failure(http.StatusBadRequest, "invalid_body",
		"the body must be multipart/form-data, with the sound as its part 'file'")
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, malformed
	}
	form := map[string]string{}
	for range maxParts {
		part, err := parts.NextPart()
		if err == io.EOF { // A wrapped EOF is a form that was cut off.
			return form, nil
		}
		if err != nil {
			break
		}
		var content strings.Builder
		if _, err := io.Copy(&content, part); err != nil {
			break
		}
		name := strings.TrimSuffix(part.FormName(), "[]")
		switch earlier, repeated := form[name]; {
		case repeated && slices.Contains(lists, name):
			form[name] += "," + content.String()
		case repeated && earlier != content.String():
			return nil, Unsupported(name, "give it one value")
		default:
			form[name] = content.String()
		}
	}
	return nil, malformed
}
