package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// An Algorithm is a way of breaking text into a vocabulary's tokens.
type Algorithm int

// The algorithms, with the names that GGUF's tokenizer.ggml.model gives them.
const (
	ByteLevelBPE  Algorithm = iota + 1 // "gpt2": needs Merges and PreTokenizer
	SentencePiece                      // "llama": needs Scores
	WordPiece                          // "bert": tokens that continue a word begin with "##"
	Unigram                            // "t5": needs Scores
)

// A TokenType says how a token is used. The values are those of SentencePiece and GGUF.
type TokenType int

// The token types.
const (
	NormalToken      TokenType = iota + 1
	UnknownToken               // stands for text that has no token
	ControlToken               // a special token, such as BOS
	UserDefinedToken           // text that is always one token
	UnusedToken                // padding of the table
	ByteToken                  // <0x00> to <0xFF>
)

// A Vocabulary describes a tokenizer by its tokens and a few switches, as GGUF files and BERT's vocab.txt do.
type Vocabulary struct {
	Algorithm Algorithm
	Tokens    []string    // by id
	Types     []TokenType // by id; nil if all are normal
	Scores    []float32   // by id
	Merges    []string    // "left right", in rank order

	// PreTokenizer names the rule that splits text into words for ByteLevelBPE, as GGUF's tokenizer.ggml.pre does:
	// "llama-bpe", "qwen2", "smollm" and so on.
	PreTokenizer string

	// Prefix and Suffix are the ids that Encode puts around a text: BOS, or [CLS] and [SEP].
	Prefix, Suffix []int

	// AddSpacePrefix puts a space before the text and, for SentencePiece and Unigram, after each special token. Of the
	// BPE vocabularies, it applies only to those that spell a space as "▁".
	AddSpacePrefix bool

	TrimAfterControl bool   // the markers of turns swallow the white space after them, as in Phi-3
	Lowercase        bool   // WordPiece, and BPE with the pre-tokenizer "whitespace"
	StripAccents     bool   // WordPiece
	CharMap          []byte // Unigram: SentencePiece's precompiled normalisation table, if any
	Compose          bool   // Unigram: the text is first put in NFC
	KeepSpaces       bool   // Unigram: a run of spaces does not count as one
	SingleSeparator  bool   // BPE, Unigram: Suffix stands once between the texts of a pair, where RoBERTa has it twice
}

// New builds a tokenizer from a vocabulary. An unknown pre-tokenizer is refused by name, with an error that wraps
// [errors.ErrUnsupported], because guessing one gives wrong ids and no other sign.
func New(v Vocabulary) (*Tokenizer, error) {
	t, err := v.build()
	if err != nil {
		return nil, fmt.Errorf("vocabulary: %w", err)
	}
	return t, nil
}

func (v *Vocabulary) build() (*Tokenizer, error) {
	switch size := len(v.Tokens); {
	case size == 0:
		return nil, errors.New("there are no tokens")
	case v.Types != nil && len(v.Types) != size:
		return nil, fmt.Errorf("%d tokens have %d types", size, len(v.Types))
	case (v.Algorithm == SentencePiece || v.Algorithm == Unigram) && len(v.Scores) != size:
		return nil, fmt.Errorf("%d tokens have %d scores", size, len(v.Scores))
	}
	t := &Tokenizer{vocab: newVocab(len(v.Tokens)), unused: map[int]bool{}}
	for id, token := range v.Tokens {
		if err := t.vocab.add(token, id); err != nil {
			return nil, err
		}
		if v.Types != nil && v.Types[id] == UnusedToken {
			t.unused[id] = true
		}
	}
	t.single, t.pair = bertFrames(slices.Clone(v.Prefix), slices.Clone(v.Suffix))
	var err error
	switch v.Algorithm {
	case ByteLevelBPE:
		err = v.setUpBPE(t)
	case SentencePiece:
		v.setUpSentencePiece(t)
	case WordPiece:
		err = v.setUpWordPiece(t)
	case Unigram:
		err = v.setUpUnigram(t)
	default:
		err = unsupportedError{"algorithm", strconv.Itoa(int(v.Algorithm))}
	}
	if err != nil {
		return nil, err
	}
	if err := t.addTokens(v.addedTokens()); err != nil {
		return nil, err
	}
	return t, t.checkFrames()
}

func (v *Vocabulary) addedTokens() []addedToken {
	var added []addedToken
	for id, kind := range v.Types {
		if kind != ControlToken && kind != UnknownToken && kind != UserDefinedToken {
			continue
		}
		token := v.Tokens[id]
		marksTurn := token != "<unk>" && token != "<s>" && token != "<|endoftext|>"
		added = append(added, addedToken{
			ID: id, Content: token, Special: kind != UserDefinedToken, StripRight: v.TrimAfterControl && marksTurn,
		})
	}
	return added
}

// unknown returns the id of the unknown token, or noToken.
func (v *Vocabulary) unknown() int {
	if id := slices.Index(v.Types, UnknownToken); id >= 0 {
		return id
	}
	return slices.IndexFunc(v.Tokens, func(token string) bool { return token == "[UNK]" || token == "<unk>" })
}

func (v *Vocabulary) scores() []float64 {
	scores := make([]float64, len(v.Scores))
	for id, score := range v.Scores {
		scores[id] = float64(score)
	}
	return scores
}
