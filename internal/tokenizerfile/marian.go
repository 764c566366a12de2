package tokenizerfile

import (
	"fmt"
	"slices"
	"strings"
)

const marianFile = "source.spm"

// marian has no tokenizer.json. It reads the source language, and spells either.
var marian = &class{file: marianFile, tokens: "eos=</s> unk=<unk> pad=<pad>", frame: marianFrame}

func marianFrame(s *Settings) (single, pair []string) {
	end := s.special("eos")
	return []string{first, end}, []string{first, second, end}
}

// readMarian reads SentencePiece's model of the source language, and the vocabulary that numbers its pieces.
func (s *Settings) readMarian() (*File, error) {
	if s.SeparateVocabularies {
		return nil, unsupported("%s: separate_vocabs is not supported; choose a model with one %s",
			configFile, vocabFile)
	}
	data, err := s.readFile(marianFile)
	if err != nil {
		return nil, err
	}
	m, err := parseSentencePiece(data)
	if err != nil {
		return nil, in(marianFile, err)
	}
	pieces := slices.Concat(m.ofKind(normalPiece), m.ofKind(userDefinedPiece))
	if m.algorithm != unigramAlgorithm || m.byteFallback || len(pieces) == 0 {
		return nil, unsupported("%s: only a unigram model without byte fallback is supported", marianFile)
	}
	v, err := s.readVocab()
	if err != nil {
		return nil, err
	}
	f := &File{
		Source: marianFile + " with " + vocabFile,
		Model:  Model{Type: Unigram, Unknown: s.special("unk"), Vocabulary: v, Pieces: pieces},

		Normalizer:   sequence("normalizers", m.normalizers(true)...),
		PreTokenizer: metaspace(m.addSpace, true, false).json(),
		Decoder:      metaspace(true, true, false).json(),
	}
	hasUnknown := false
	for _, e := range v.Entries {
		hasUnknown = hasUnknown || e.Token == f.Model.Unknown
		if strings.HasPrefix(e.Token, ">>") && strings.HasSuffix(e.Token, "<<") { // names the language to write in
			f.Added = append(f.Added, AddedToken{ID: e.ID, Content: e.Token})
		}
	}
	if !hasUnknown {
		return nil, fmt.Errorf("%s lacks the unknown token %q", vocabFile, f.Model.Unknown)
	}
	return f, nil
}
