package tokenizerfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A tokenDef is a token in a side file: a string, which is special, or an object with flags.
type tokenDef struct {
	AddedToken
	Normalized *bool `json:"normalized"` // if nil, whatever is not special is normalised
	plain      bool  // it is a string
}

func plainToken(content string) tokenDef {
	return tokenDef{AddedToken: AddedToken{Content: content, Special: true}, plain: true}
}

func (d *tokenDef) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*d = plainToken("")
		return json.Unmarshal(data, &d.Content)
	}
	type flags tokenDef
	return json.Unmarshal(data, (*flags)(d))
}

func (d tokenDef) token() AddedToken {
	token := d.AddedToken
	token.Normalized = on(d.Normalized, !d.Special)
	return token
}

// A namedToken is a special token with a role. One without content says that the role is not filled.
type namedToken struct {
	role string
	tokenDef
	rank int // tokens that the vocabulary lacks get their ids in this order
}

var standardRoles = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

// specialTokens are the tokens that the settings name.
type specialTokens struct {
	named      []namedToken
	extra      []tokenDef // extra_special_tokens; if not nil, it displaces additional
	additional []tokenDef // its older name, which a class or a SentencePiece model may also fill
}

// read takes in a valid JSON object: tokenizer_config.json or, with fromMap, special_tokens_map.json.
func (t *specialTokens) read(data []byte, fromMap bool) error {
	var additional []tokenDef
	err := eachMember(data, func(key string, value json.RawMessage) error {
		mayBeToken := strings.Contains(`{"n`, string(value[0])) // an object, a string or null, unlike add_bos_token
		switch {
		case strings.HasSuffix(key, "_special_tokens") && value[0] == '{':
			return eachMember(value, func(role string, token json.RawMessage) error {
				return t.name(role, token, fromMap, 2)
			})
		case key == "additional_special_tokens":
			return decode(value, &additional)
		case key == "extra_special_tokens":
			var extra []tokenDef
			err := decode(value, &extra)
			t.extra = append(t.extra, extra...)
			return err
		case slices.Contains(standardRoles, key), strings.HasSuffix(key, "_token") && mayBeToken:
			if value[0] == '"' && !fromMap {
				return t.name(key, value, fromMap, 1)
			}
			return t.name(key, value, fromMap, 0)
		}
		return nil
	})
	switch {
	case fromMap:
		t.additional = additional
	case len(t.extra) == 0 && additional != nil:
		t.extra = additional
	}
	return err
}

func (t *specialTokens) name(role string, value json.RawMessage, special bool, rank int) error {
	token := namedToken{role: role, rank: rank}
	err := decode(value, &token.tokenDef)
	token.Special = token.Special || special
	t.named = append(slices.DeleteFunc(t.named, func(n namedToken) bool { return n.role == role }), token)
	return err
}

// mentions reports whether the settings fill each of the roles or say that it is not filled.
func (t *specialTokens) mentions(roles ...string) bool {
	for _, role := range roles {
		if !slices.ContainsFunc(t.named, func(n namedToken) bool { return n.role == role }) {
			return false
		}
	}
	return true
}

// byDefault fills a role that the settings do not mention.
func (t *specialTokens) byDefault(role, content string) {
	if !t.mentions(role) {
		t.named = append(t.named, namedToken{role: role, tokenDef: plainToken(content)})
	}
}

// namedTokens returns the tokens that have a role, with the class's defaults, in the order in which they are added.
func (s *Settings) namedTokens() []namedToken {
	all := specialTokens{named: slices.Clone(s.specials.named)}
	for pair := range strings.FieldsSeq(s.class.tokens) {
		role, content, _ := strings.Cut(pair, "=")
		all.byDefault(role+"_token", content)
	}
	for i := range all.named {
		named := &all.named[i]
		if place := slices.Index(standardRoles, named.role); place >= 0 {
			named.rank = place - len(standardRoles)
		}
		if named.role == "mask_token" && named.plain {
			named.StripLeft = s.class.maskStrips
		}
	}
	slices.SortStableFunc(all.named, func(a, b namedToken) int { return a.rank - b.rank })
	return all.named
}

// special returns the token that has a role, such as "eos", or "".
func (s *Settings) special(role string) string { return s.tokensByRole()[role+"_token"] }

// eachMember visits the members of a valid JSON object, or of null, in their order.
func eachMember(data []byte, visit func(key string, value json.RawMessage) error) error {
	d := json.NewDecoder(bytes.NewReader(data))
	if _, err := d.Token(); err != nil {
		return err
	}
	for d.More() {
		key, err := d.Token()
		var value json.RawMessage
		if err == nil {
			err = d.Decode(&value)
		}
		if err == nil {
			err = visit(fmt.Sprint(key), value)
		}
		if err != nil {
			return fmt.Errorf("%v: %w", key, err)
		}
	}
	return nil
}
