package toolcall

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"strings"

	"github.com/wick/wick/tokenizer"
)

const shortID = 9 // characters

func (s *Syntax) newID() string {
	if s.shortIDs {
		return rand.Text()[:shortID]
	}
	return "call_" + rand.Text()
}

// shorten maps any id to a short one, which it leaves as it is.
func shorten(id string) string {
	if len(id) == shortID && strings.Trim(id, alphanumerics) == "" {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:shortID]
}

// write returns calls as the model would have written them.
func (s *Syntax) write(calls []tokenizer.ToolCall) string {
	texts := make([]string, len(calls))
	for i, call := range calls {
		texts[i] = strings.NewReplacer(
			"$name", spell(s.call[0], call.Name), "$id", call.ID, "$arguments", s.writeArguments(call.Arguments),
		).Replace(s.call[0])
	}
	return s.open[0] + strings.Join(texts, cmp.Or(s.separator, s.close+s.between+s.open[0])) + s.close
}

// writeArguments follows the notation's frame, if it has one. Within that, values stay JSON.
func (s *Syntax) writeArguments(arguments []byte) string {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = []byte("{}")
	}
	n, decoder := s.notation, json.NewDecoder(bytes.NewReader(arguments))
	if first, _ := decoder.Token(); n == nil || n.Frame == nil || first != json.Delim('{') || !json.Valid(arguments) {
		return string(arguments)
	}
	var members []string
	for decoder.More() { // The text is valid, so nothing fails.
		var raw json.RawMessage
		token, _ := decoder.Token()
		_ = decoder.Decode(&raw)
		key, _ := token.(string)
		value := cmp.Or(map[string]string{"true": n.True, "false": n.False, "null": n.Null}[string(raw)], string(raw))
		if n.Frame.RawStrings && raw[0] == '"' {
			_ = json.Unmarshal(raw, &value)
		}
		members = append(members, n.Frame.BeforeKey+key+n.Frame.AfterKey+value+n.Frame.AfterValue)
	}
	return strings.Join(members, n.Frame.Separator)
}
