package tokenizerfile

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	wordListFile = "vocab.txt"
	vocabFile    = "vocab.json"
	mergesFile   = "merges.txt"
)

// readText returns one of the lists of tokens. Where any line ends in LF, a lone CR is part of a token.
func (s *Settings) readText(name string) (string, error) {
	data, err := s.readFile(name)
	text := string(data)
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", fmt.Errorf("%s is empty; download it again", name)
	case !utf8.ValidString(text) || strings.IndexByte(text, 0) == 1: // as in UTF-16 without a byte-order mark
		return "", fmt.Errorf("%s is not UTF-8; save it as that, or download it again", name)
	case !strings.Contains(text, "\n"):
		return strings.ReplaceAll(text, "\r", "\n"), nil
	}
	return text, nil
}

// readWordList reads BERT's vocab.txt, in which a token's id is the number of its last line.
func (s *Settings) readWordList() (*File, error) {
	text, err := s.readText(wordListFile)
	if err != nil {
		return nil, err
	}
	var v Vocabulary
	places, id := map[string]int{}, 0
	for line := range strings.Lines(text) {
		token := strings.TrimRightFunc(line, unicode.IsSpace)
		if place, again := places[token]; again {
			v.Entries[place].ID = id
		} else {
			places[token], v.Entries = len(v.Entries), append(v.Entries, Entry{Token: token, ID: id})
		}
		id++
	}
	if _, ok := places[s.special("unk")]; !ok {
		return nil, fmt.Errorf("%s has no line with the unknown token %q", wordListFile, s.special("unk"))
	}
	return s.withStages(wordListFile, v, nil), nil
}

// readVocab reads vocab.json.
func (s *Settings) readVocab() (Vocabulary, error) {
	vocab, err := s.readText(vocabFile)
	if err != nil {
		return Vocabulary{}, err
	}
	m := Model{Type: BPE}
	if err = decode([]byte(vocab), &m.RawVocab); err == nil {
		err = m.decode(nil)
	}
	if err != nil {
		err = fmt.Errorf("%s is not a JSON object of tokens and ids (%w); download it again", vocabFile, err)
	}
	return m.Vocabulary, err
}

// readVocabAndMerges reads a byte-level vocabulary in GPT-2's two files.
func (s *Settings) readVocabAndMerges() (*File, error) {
	v, err := s.readVocab()
	if err != nil {
		return nil, err
	}
	merges, err := s.readText(mergesFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s, and %s lacks its %s", tokenizerFile, vocabFile, mergesFile)
	}
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range strings.Lines(merges) {
		number++
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#version") {
			continue
		}
		left, right, ok := strings.Cut(line, " ")
		if !ok || strings.Contains(right, " ") {
			return nil, fmt.Errorf("line %d of %s is not two tokens and a space: %.40q", number, mergesFile, line)
		}
		v.Merges = append(v.Merges, left, right)
	}
	return s.withStages(mergesFile+" with "+vocabFile, v, nil), nil
}
