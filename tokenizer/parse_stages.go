package tokenizer

import (
	"cmp"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// patternDef is a literal or a regular expression.
type patternDef struct {
	String string
	Regex  *string
}

func (d patternDef) build() (pattern, error) {
	if d.Regex != nil {
		return regexPattern(*d.Regex)
	}
	return literalPattern(d.String), nil
}

// buildSequence concatenates the steps of each part.
func buildSequence[Def, Step any](parts []Def, build func(Def) ([]Step, error)) ([]Step, error) {
	var all []Step
	for _, part := range parts {
		steps, err := build(part)
		if err != nil {
			return nil, err
		}
		all = append(all, steps...)
	}
	return all, nil
}

// normalizerDef is the "normalizer" section of tokenizer.json.
type normalizerDef struct {
	Type       string           `json:"type"`
	Parts      []*normalizerDef `json:"normalizers"`
	Pattern    patternDef       `json:"pattern"`
	Content    string           `json:"content"`
	Prepend    string           `json:"prepend"`
	StripLeft  bool             `json:"strip_left"`
	StripRight bool             `json:"strip_right"`
	CharMap    []byte           `json:"precompiled_charsmap"`
	bertSettings
}

var plainNormalizers = map[string]normalizer{
	"NFC":          unicodeForm(norm.NFC),
	"NFD":          unicodeForm(norm.NFD),
	"NFKC":         unicodeForm(norm.NFKC),
	"NFKD":         unicodeForm(norm.NFKD),
	"Lowercase":    lowercase,
	"StripAccents": remove(isMark),
	"Nmt":          byCharacter(cleanForTranslation),
	"ByteLevel":    byCharacter(toByteAlphabet),
}

func (d *normalizerDef) build() ([]normalizer, error) {
	if d == nil {
		return nil, nil
	}
	switch d.Type {
	case "Sequence":
		return buildSequence(d.Parts, (*normalizerDef).build)
	case "BertNormalizer":
		return d.normalizers(), nil
	case "Strip":
		return []normalizer{strip(d.StripLeft, d.StripRight)}, nil
	case "Prepend":
		return []normalizer{prepend(d.Prepend)}, nil
	case "Replace":
		find, err := d.Pattern.build()
		return []normalizer{replace(find, d.Content)}, err
	case "Precompiled":
		n, err := parseCharMap(d.CharMap)
		return []normalizer{n}, err
	}
	if n, ok := plainNormalizers[d.Type]; ok {
		return []normalizer{n}, nil
	}
	return nil, unsupportedError{"normalizer", d.Type}
}

// metaspaceDef is shared by the Metaspace pre-tokenizer and decoder, and lends ByteLevel its add_prefix_space.
type metaspaceDef struct {
	Mark     string `json:"replacement"`
	Scheme   string `json:"prepend_scheme"`
	AddSpace *bool  `json:"add_prefix_space"`
	Split    *bool  `json:"split"`
}

func (d metaspaceDef) scheme() string {
	if !unlessOff(d.AddSpace) {
		return "never"
	}
	return cmp.Or(d.Scheme, "always")
}

// unlessOff reads a switch that is on when the file leaves it out.
func unlessOff(flag *bool) bool { return flag == nil || *flag }

// splitterDef is the "pre_tokenizer" section of tokenizer.json.
type splitterDef struct {
	Type       string         `json:"type"`
	Parts      []*splitterDef `json:"pretokenizers"`
	Pattern    patternDef     `json:"pattern"`
	Behavior   behavior       `json:"behavior"`
	Invert     bool           `json:"invert"`
	UseRegex   *bool          `json:"use_regex"`
	Individual bool           `json:"individual_digits"`
	Delimiter  string         `json:"delimiter"`
	metaspaceDef
}

func (d *splitterDef) build() ([]splitter, error) {
	if d == nil {
		return nil, nil
	}
	b := cmp.Or(d.Behavior, isolated)
	if !slices.Contains(behaviors, b) {
		return nil, unsupportedError{"split behavior", string(b)}
	}
	switch d.Type {
	case "Sequence":
		return buildSequence(d.Parts, (*splitterDef).build)
	case "ByteLevel":
		return byteLevelSplitters(unlessOff(d.AddSpace), unlessOff(d.UseRegex)), nil
	case "BertPreTokenizer":
		return bertSplitters(), nil
	case "Whitespace":
		return wordSplitters(), nil
	case "WhitespaceSplit":
		return []splitter{splitAtSpaces}, nil
	case "Digits":
		return []splitter{splitDigits(d.Individual)}, nil
	case "Punctuation":
		return []splitter{splitAt(characterPattern(isPunctuation), b, false)}, nil
	case "CharDelimiterSplit":
		return []splitter{splitAt(literalPattern(d.Delimiter), removed, false)}, nil
	case "Metaspace":
		return []splitter{metaspace(cmp.Or(d.Mark, spaceMark), d.scheme(), unlessOff(d.Split))}, nil
	case "Split":
		find, err := d.Pattern.build()
		return []splitter{splitAt(find, b, d.Invert)}, err
	}
	return nil, unsupportedError{"pre-tokenizer", d.Type}
}

// spellingDef is the "decoder" section of tokenizer.json.
type spellingDef struct {
	Type    string        `json:"type"`
	Parts   []spellingDef `json:"decoders"`
	Pattern patternDef    `json:"pattern"`
	Content string        `json:"content"`
	Prefix  string        `json:"prefix"`
	Cleanup bool          `json:"cleanup"`
	Start   int           `json:"start"`
	Stop    int           `json:"stop"`
	metaspaceDef
}

func (d *spellingDef) build() (spelling, error) {
	if d == nil {
		return spelling{steps: []spellStep{spaceBetween}}, nil
	}
	var s spelling
	fused := false // whether the steps that follow see the whole text as one token
	var step func(d spellingDef) ([]spellStep, error)
	step = func(d spellingDef) ([]spellStep, error) {
		switch d.Type {
		case "Sequence":
			return buildSequence(d.Parts, step)
		case "ByteLevel":
			fused = true
			return []spellStep{fromByteAlphabet}, nil
		case "ByteFallback":
			return []spellStep{fromByteToken}, nil
		case "Metaspace":
			return []spellStep{fromMetaspace(cmp.Or(d.Mark, spaceMark), d.scheme() != "never")}, nil
		case "WordPiece":
			return []spellStep{fromWordPiece(d.Prefix, d.Cleanup)}, nil
		case "Replace":
			find, err := d.Pattern.build()
			return []spellStep{rewriteToken(replace(find, d.Content))}, err
		case "Fuse":
			fused = true
			return nil, nil
		case "Strip":
			if !fused || d.Stop > 0 {
				return nil, unsupportedError{"decoder", "Strip, other than of the start of the text"}
			}
			s.strip, s.stripCount = d.Content, d.Start
			return nil, nil
		}
		return nil, unsupportedError{"decoder", d.Type}
	}
	steps, err := step(*d)
	s.steps = steps
	return s, err
}
