package tokenizerfile

import (
	"cmp"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

const sentencePieceFile = "tokenizer.model"

// tiktokenLine is a token in base 64 with its rank.
var tiktokenLine = regexp.MustCompile(`^[A-Za-z0-9+/]+=* [0-9]+\r?\n`)

// readSentencePiece converts SentencePiece's model as transformers does.
func (s *Settings) readSentencePiece(listed map[int]tokenDef) (*File, error) {
	name := sentencePieceFile
	data, err := s.readFile(name)
	if errors.Is(err, fs.ErrNotExist) && s.class.file != name {
		name = s.class.file
		data, err = s.readFile(name)
	}
	if err != nil {
		return nil, err
	}
	if tiktokenLine.Match(data) {
		return nil, tiktokenError(name)
	}
	m, err := parseSentencePiece(data)
	if err != nil {
		return nil, in(name, err)
	}
	if m.algorithm != unigramAlgorithm && m.algorithm != bpeAlgorithm {
		return nil, unsupported("%s: SentencePiece's models of whole words or characters are not supported", name)
	}
	s.specials.additional = []tokenDef{}
	for _, p := range m.pieces {
		if p.kind == controlPiece || p.kind == userDefinedPiece && s.class.model == BPE {
			token := AddedToken{Content: p.Token, Special: p.kind == controlPiece}
			s.specials.additional = append(s.specials.additional, tokenDef{AddedToken: token, Normalized: new(false)})
		}
	}
	if s.class == asWritten {
		return s.convertAsTrained(m, listed), nil
	}
	v := Vocabulary{Entries: entries(m.pieces)}
	if s.class.arrange != nil {
		v.Entries = s.class.arrange(s, v.Entries)
		for id := range v.Entries {
			v.Entries[id].ID = id
		}
	}
	if s.class.model == BPE {
		v.Merges = allMerges(v.Entries)
	}
	return s.withStages(name, v, m.charMap), nil
}

func tiktokenError(name string) error {
	return unsupported("%s is a tiktoken vocabulary, which is not supported; the model needs a %s, and %s",
		name, tokenizerFile, advice)
}

func entries(pieces []piece) []Entry {
	list := make([]Entry, len(pieces))
	for i, p := range pieces {
		list[i] = p.Entry
	}
	return list
}

// allMerges lists each way of making each token from two others, in the order of the tokens.
func allMerges(tokens []Entry) (halves []string) {
	known, longest := make(map[string]bool, len(tokens)), 0
	for _, e := range tokens {
		known[e.Token], longest = true, max(longest, len(e.Token))
	}
	// Testing the length first keeps the work for a very long token from being quadratic.
	hasLength := make([]bool, longest+1)
	for _, e := range tokens {
		hasLength[len(e.Token)] = true
	}
	for _, e := range tokens {
		for at := range e.Token {
			left, right := e.Token[:at], e.Token[at:]
			if at > 0 && hasLength[len(left)] && hasLength[len(right)] && known[left] && known[right] {
				halves = append(halves, left, right)
			}
		}
	}
	return halves
}

// convertAsTrained takes the stages from the model's own settings, for want of a class.
func (s *Settings) convertAsTrained(m *sentencePieceModel, listed map[int]tokenDef) *File {
	if m.algorithm == bpeAlgorithm {
		m.rename(listed)
	}
	for id, token := range listed {
		if m.addSpace {
			token.Normalized = new(false)
			listed[id] = token
		}
	}
	for _, special := range []struct {
		role, token string
		id          int
	}{{"bos_token", m.bos, m.bosID}, {"eos_token", m.eos, m.eosID}, {"unk_token", m.unknown, m.unknownID}} {
		if special.id >= 0 {
			s.specials.byDefault(special.role, special.token)
		}
	}
	f := &File{Source: sentencePieceFile, Model: m.model(), Decoder: sentencePieceDecoder(m.byteFallback, m.addSpace)}
	legacy := on(s.Legacy, true)
	f.Normalizer = sequence("normalizers", m.normalizers(legacy)...)
	var splitters []object
	if m.addSpace {
		splitters = append(splitters, metaspace(true, legacy, false))
	}
	if whole := m.ofKind(userDefinedPiece); len(whole) > 0 {
		slices.SortStableFunc(whole, func(a, b Entry) int { return len(b.Token) - len(a.Token) })
		var choices []string
		for _, e := range whole {
			choices = append(choices, regexp.QuoteMeta(e.Token))
		}
		splitters = append(splitters, isolate(strings.Join(choices, "|")))
	}
	f.PreTokenizer = sequence("pretokenizers", splitters...)
	return f
}

// rename gives pieces the names that the side files list for their ids, unless another piece has that name.
func (m *sentencePieceModel) rename(listed map[int]tokenDef) {
	taken := make(map[string]bool, len(m.pieces))
	for id, p := range m.pieces {
		if _, ok := listed[id]; !ok {
			taken[p.Token] = true
		}
	}
	for id, token := range listed {
		if 0 <= id && id < len(m.pieces) && !taken[token.Content] {
			m.pieces[id].Token = token.Content
		}
	}
}

func (m *sentencePieceModel) ofKind(kind int) []Entry {
	return entries(slices.DeleteFunc(slices.Clone(m.pieces), func(p piece) bool { return p.kind != kind }))
}

func (m *sentencePieceModel) model() Model {
	v := Vocabulary{Entries: entries(m.pieces)}
	if m.algorithm == unigramAlgorithm {
		return Model{Type: Unigram, Vocabulary: v, UnknownID: &m.unknownID, ByteFallback: m.byteFallback}
	}
	normal := m.ofKind(normalPiece)
	slices.SortStableFunc(normal, func(a, b Entry) int { return cmp.Compare(b.Score, a.Score) })
	v.Merges = allMerges(normal)
	return Model{
		Type: BPE, Vocabulary: v, Unknown: m.unknown, FuseUnknown: true, ByteFallback: m.byteFallback,
		IgnoreMerges: len(m.ofKind(userDefinedPiece)) > 0,
	}
}

func (m *sentencePieceModel) normalizers(legacy bool) (steps []object) {
	if len(m.charMap) > 0 {
		steps = append(steps, precompiled(m.charMap))
	}
	if m.squeezeSpaces {
		steps = append(steps, replaceMatches(` {2,}`, " "), replaceMatches(`\A | \z`, ""))
	}
	if m.markSpaces {
		steps = append(steps, replace(" ", spaceMark))
	}
	if m.addSpace && legacy { // Metaspace adds no mark to a text that has one
		steps = append(steps, replaceMatches(`\A`+spaceMark, spaceMark+spaceMark))
	}
	return steps
}
