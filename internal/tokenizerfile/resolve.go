package tokenizerfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// File returns the tokenizer that the settings and the vocabulary's files amount to. Call it once.
func (s *Settings) File() (*File, error) {
	f, listed, err := s.readModel()
	if err != nil {
		return nil, err
	}
	if s.class.additional != nil {
		s.specials.additional = s.class.additional(s, s.specials.additional)
	}
	if !slices.Contains([]string{"", "left", "right"}, s.TruncationSide) {
		return nil, fmt.Errorf("%s: truncation_side must be left or right, not %q", configFile, s.TruncationSide)
	}
	f.KeepsEnd = strings.EqualFold(cmp.Or(s.TruncationSide, f.Truncation.Direction), "left")
	f.setAdded(s.wantedTokens(f.Added, listed))
	s.fixMistralWords(f)
	keepsFrame := s.class.frame == nil || s.class.trustsFrame && bytes.HasPrefix(f.PostProcessor, []byte("{"))
	switch {
	case !keepsFrame:
		f.PostProcessor, err = f.template(s.class.frame(s))
		if err == nil && s.class.trimsOffsets && on(s.TrimOffsets, true) {
			trim := byteLevel(on(s.AddPrefixSpace, false), true)
			f.PostProcessor = object{"type": "Sequence", "processors": []any{trim, f.PostProcessor}}.json()
		}
	case s.AddBOS != nil || s.AddEOS != nil:
		f.PostProcessor, err = f.template(optionalFrame(s))
	}
	f.SplitSpecialTokens, f.CleanUpSpaces = s.SplitSpecial, s.CleanUp && (f.Model.Type != BPE || s.CleanUpBPE)
	return f, in(configFile, err)
}

// readModel returns the tokenizer before the side files' tokens are added, and those that they list by id.
func (s *Settings) readModel() (f *File, listed map[int]tokenDef, err error) {
	data, err := s.tokenizerJSON()
	if errors.Is(err, fs.ErrNotExist) {
		return s.readOlderFiles(err)
	}
	if err != nil {
		return nil, nil, err
	}
	parseScore := parseRustScore
	if s.class.model == Unigram {
		parseScore = parsePythonScore
	}
	if f, err = parse(data, parseScore); err != nil {
		return nil, nil, in(s.tokenizerName(), err)
	}
	// The file's post-processor outranks these two settings, though not the arguments that override them.
	if s.overrides["add_bos_token"] == nil {
		s.AddBOS = nil
	}
	if s.overrides["add_eos_token"] == nil {
		s.AddEOS = nil
	}
	if s.class.model != f.Model.Type { // transformers would fail, or make nonsense of the vocabulary
		s.class = asWritten
	}
	if f.Padding != nil && !s.class.hasRole("pad") {
		s.specials.byDefault("pad_token", f.Padding.Token)
	}
	listed, err = s.listedTokens(f.Added)
	if s.class != asWritten {
		written := f
		f = s.withStages(written.Source, written.Model.Vocabulary, written.CharMap())
		f.PostProcessor, f.Truncation = written.PostProcessor, written.Truncation
	}
	return f, listed, err
}

// withStages returns the class's tokenizer for a vocabulary.
func (s *Settings) withStages(source string, v Vocabulary, charMap []byte) *File {
	f := &File{Source: source, Model: Model{Type: s.class.model, Vocabulary: v}}
	s.class.stages(s, f, charMap)
	return f
}

// readOlderFiles reads the files that came before tokenizer.json, whose absence noTokenizer reports.
func (s *Settings) readOlderFiles(noTokenizer error) (f *File, listed map[int]tokenDef, err error) {
	if s.class.file == "" {
		name := cmp.Or(s.className(), s.model.Type)
		return nil, nil, unsupported("the tokenizer %q is supported only with a %s; %s", name, tokenizerFile, advice)
	}
	if listed, err = s.listedTokens(nil); err != nil {
		return nil, nil, err
	}
	switch s.class.file {
	case wordListFile:
		f, err = s.readWordList()
	case marianFile:
		f, err = s.readMarian()
	case vocabFile:
		f, err = s.readVocabAndMerges()
	default:
		f, err = s.readSentencePiece(listed)
	}
	if errors.Is(err, fs.ErrNotExist) && s.class == asWritten {
		// Of all these files, only BERT's says what it is for.
		s.class = bert
		if f, err = s.readWordList(); err != nil {
			s.class = asWritten
		}
	}
	if errors.Is(err, fs.ErrNotExist) && s.class != marian {
		err = s.explainAbsence(noTokenizer)
	}
	return f, listed, err
}

const advice = "transformers writes one with AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)"

// explainAbsence names a vocabulary that is there but cannot be used, if there is one.
func (s *Settings) explainAbsence(noTokenizer error) error {
	for _, name := range []string{"tekken.json", "tiktoken.model"} {
		if _, err := s.readFile(name); err == nil {
			return tiktokenError(name)
		}
	}
	vocabularies := []string{vocabFile, wordListFile, sentencePieceFile, xlmRoberta.file, t5.file, debertaV2.file}
	for _, name := range vocabularies {
		if _, err := s.readFile(name); err == nil {
			return fmt.Errorf("there is no %s, and %s does not go with the tokenizer class (%s); "+
				"set tokenizer_class in %s", tokenizerFile, name, cmp.Or(s.className(), "none is named"), configFile)
		}
	}
	return fmt.Errorf("%w; nor is there a %s", noTokenizer, s.class.file)
}
