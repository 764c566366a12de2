package tokenizerfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// tokensOf returns the vocabulary's entries for the tokens that have these roles.
func (s *Settings) tokensOf(roles ...string) (entries []Entry) {
	for _, role := range roles {
		entries = append(entries, Entry{Token: s.special(role)})
	}
	return entries
}

// arrangeXLMRoberta puts fairseq's four special tokens in place of SentencePiece's three.
func arrangeXLMRoberta(s *Settings, pieces []Entry) []Entry {
	return slices.Concat(s.tokensOf("bos", "pad", "eos", "unk"), pieces[min(3, len(pieces)):], s.tokensOf("mask"))
}

func arrangeCamembert(s *Settings, pieces []Entry) []Entry {
	first := []Entry{
		{Token: "<s>NOTUSED"}, {Token: s.special("pad")}, {Token: "</s>NOTUSED"}, {Token: s.special("unk")},
		{Token: "<unk>NOTUSED", Score: -100},
	}
	return slices.Concat(first, pieces[1:], s.tokensOf("mask"))
}

func camembertUnused(_ *Settings, given []tokenDef) []tokenDef {
	if given != nil {
		return given
	}
	return []tokenDef{plainToken("<s>NOTUSED"), plainToken("</s>NOTUSED"), plainToken("<unk>NOTUSED")}
}

func arrangeT5(s *Settings, pieces []Entry) []Entry {
	for _, sentinel := range slices.Backward(t5Sentinels(s, nil)) {
		pieces = append(pieces, Entry{Token: sentinel.Content})
	}
	return pieces
}

func t5Sentinels(s *Settings, given []tokenDef) []tokenDef {
	const usual, most = 100, 1 << 16
	if slices.ContainsFunc(given, func(d tokenDef) bool { return strings.Contains(d.Content, "<extra_id_") }) {
		return given
	}
	for i := range min(*cmp.Or(s.ExtraIDs, new(usual)), most) {
		given = append(given, plainToken(fmt.Sprintf("<extra_id_%d>", i)))
	}
	return given
}
