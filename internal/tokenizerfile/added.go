package tokenizerfile

import (
	"maps"
	"slices"
)

// listedTokens returns the added tokens that the side files list by id. Settings from before
// added_tokens_decoder leave the list to added_tokens.json and to own, those of tokenizer.json.
func (s *Settings) listedTokens(own []AddedToken) (map[int]tokenDef, error) {
	if s.Added != nil {
		return s.Added, nil
	}
	var ids map[string]int
	if _, err := s.readJSON(addedTokensFile, &ids); err != nil {
		return nil, err
	}
	special := map[string]bool{}
	for _, named := range s.specials.named {
		special[named.Content] = special[named.Content] || slices.Contains(standardRoles, named.role)
	}
	for _, extra := range s.specials.extra {
		special[extra.Content] = true
	}
	listed := map[int]tokenDef{}
	for _, content := range slices.Sorted(maps.Keys(ids)) {
		token := AddedToken{Content: content, Special: special[content]}
		listed[ids[content]] = tokenDef{AddedToken: token, Normalized: new(!token.Special)}
	}
	for _, token := range own {
		listed[token.ID] = tokenDef{AddedToken: token, Normalized: &token.Normalized}
	}
	return listed, nil
}

// wantedTokens returns the tokens to add, in order: those that the tokenizer has already, those that are listed by id,
// and then any special token that is not yet among them.
func (s *Settings) wantedTokens(kept []AddedToken, listed map[int]tokenDef) []AddedToken {
	wanted, present := slices.Clone(kept), map[string]AddedToken{}
	for _, token := range kept {
		token.ID = 0
		present[token.Content] = token
	}
	var special []tokenDef
	hasRole := map[string]bool{}
	for _, named := range s.namedTokens() {
		special, hasRole[named.Content] = append(special, named.tokenDef), true
	}
	if s.specials.extra != nil {
		special = append(special, s.specials.extra...)
	} else {
		special = append(special, s.specials.additional...)
	}
	add := func(d tokenDef) {
		d.Special = d.Special || hasRole[d.Content]
		wanted = append(wanted, d.token())
	}
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		d := listed[id]
		if d.ID = 0; present[d.Content] != d.token() {
			add(d)
		}
		present[d.Content] = d.token()
	}
	for _, d := range special {
		if _, ok := present[d.Content]; !ok {
			add(d)
		}
	}
	if s.class.resetsSpecial {
		for _, d := range special {
			add(plainToken(d.Content))
		}
	}
	return wanted
}

// setAdded adds tokens as the tokenizers library does, whatever ids they state: a token of the vocabulary keeps its
// id, and any other gets the next. A token that comes again takes the later flags, but stays special.
func (f *File) setAdded(tokens []AddedToken) {
	const none = -1
	ids := make(map[string]int, len(tokens))
	for _, token := range tokens {
		ids[token.Content] = none
	}
	for _, e := range f.Model.Entries {
		if _, ok := ids[e.Token]; ok {
			ids[e.Token] = e.ID
		}
	}
	f.Added = nil
	next, places := len(f.Model.Entries), map[string]int{}
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		if place, again := places[token.Content]; again {
			token.ID, token.Special = f.Added[place].ID, token.Special || f.Added[place].Special
			f.Added[place] = token
			continue
		}
		if token.ID = ids[token.Content]; token.ID == none {
			token.ID = next
		}
		next, places[token.Content] = max(next, token.ID+1), len(f.Added)
		f.Added = append(f.Added, token)
	}
}

// id returns the id of a token.
func (f *File) id(token string) (int, bool) {
	if i := slices.IndexFunc(f.Added, func(t AddedToken) bool { return t.Content == token }); i >= 0 {
		return f.Added[i].ID, true
	}
	if i := slices.IndexFunc(f.Model.Entries, func(e Entry) bool { return e.Token == token }); i >= 0 {
		return f.Model.Entries[i].ID, true
	}
	return 0, false
}
