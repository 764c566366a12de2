package tokenizer

import (
	"errors"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// This file gives a tokenizer the stages that each Algorithm of a Vocabulary stands for.

func (v *Vocabulary) setUpBPE(t *Tokenizer) error {
	rule, err := findWordRule(v.PreTokenizer)
	if err != nil {
		return err
	}
	halves, err := splitMerges(v.Merges)
	if err != nil {
		return err
	}
	m := &bpe{vocab: t.vocab, fallback: fallback{unknown: noToken}, wholeWords: rule.wholeWords}
	t.model, t.normalizers, t.splitters = m, rule.normalizers(), rule.splitters()
	switch rule.alphabet {
	case byteLevel:
		t.splitters = append(t.splitters, respell(byCharacter(toByteAlphabet)))
		t.spelling.steps = []spellStep{fromByteAlphabet}
		t.losses = losses{known: rule.rewrites == nil, byteLevel: true, composes: rule.composed}
	case spaceMarks:
		m.fallback = newFallback(t.vocab, true, noToken)
		t.splitters = slices.Insert(t.splitters, 0, metaspace(spaceMark, v.prependScheme("first"), false))
		t.spelling.steps = []spellStep{fromMetaspace(spaceMark, v.AddSpacePrefix), fromByteToken}
		t.losses = losses{known: true, marksSpace: true}
	case plainText:
		if rule.keepsUnknown {
			m.fallback.unknown = v.unknown()
		}
		if v.Lowercase {
			t.normalizers = append(t.normalizers, lowercase)
		}
	}
	if len(v.Prefix) > 0 && len(v.Suffix) > 0 { // Of these vocabularies, only RoBERTa's frames a text on both sides.
		v.frameAsRoBERTa(t)
	}
	return m.setMerges(halves)
}

func (v *Vocabulary) prependScheme(ifAny string) string {
	if v.AddSpacePrefix {
		return ifAny
	}
	return "never"
}

func (v *Vocabulary) frameAsRoBERTa(t *Tokenizer) {
	if !v.SingleSeparator {
		t.single, t.pair = robertaFrames(slices.Clone(v.Prefix), slices.Clone(v.Suffix))
	}
}

func (v *Vocabulary) setUpSentencePiece(t *Tokenizer) {
	t.model = &scoredBPE{vocab: t.vocab, scores: v.scores(), fallback: newFallback(t.vocab, true, v.unknown())}
	t.normalizers = []normalizer{replace(literalPattern(" "), spaceMark)}
	t.spelling.steps = []spellStep{fromMetaspace(spaceMark, false), fromByteToken}
	t.losses = losses{known: true, marksSpace: true}
	if v.AddSpacePrefix {
		t.normalizers = append(t.normalizers, prepend(spaceMark))
		t.spelling.strip, t.spelling.stripCount = " ", 1
	}
}

func (v *Vocabulary) setUpWordPiece(t *Tokenizer) error {
	const prefix, maxLength = "##", 100
	unknown := v.unknown()
	if unknown == noToken {
		return errors.New("WordPiece needs an unknown token")
	}
	t.model = &wordPiece{vocab: t.vocab, prefix: prefix, unknown: unknown, maxLength: maxLength}
	settings := bertSettings{CleanText: true, Ideographs: true, Lowercase: v.Lowercase, StripAccents: &v.StripAccents}
	t.normalizers, t.splitters = settings.normalizers(), bertSplitters()
	t.spelling.steps = []spellStep{fromWordPiece(prefix, true)}
	return nil
}

func (v *Vocabulary) setUpUnigram(t *Tokenizer) error {
	if v.Compose {
		t.normalizers = append(t.normalizers, unicodeForm(norm.NFC))
	}
	if len(v.CharMap) > 0 {
		n, err := parseCharMap(v.CharMap)
		if err != nil {
			return err
		}
		t.normalizers = append(t.normalizers, n)
	}
	t.model = newUnigram(t.vocab, v.scores(), newFallback(t.vocab, slices.Contains(v.Types, ByteToken), v.unknown()))
	if !v.KeepSpaces {
		t.normalizers = append(t.normalizers, joinWords)
	}
	t.splitters = []splitter{metaspace(spaceMark, v.prependScheme("always"), true)}
	t.spelling.steps = []spellStep{fromMetaspace(spaceMark, v.AddSpacePrefix), fromByteToken}
	v.frameAsRoBERTa(t)
	return nil
}
