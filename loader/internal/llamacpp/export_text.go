package llamacpp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/internal/tokenizerfile"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/tokenizer"
)

// Text is what a checkpoint says about reading and writing text.
type Text struct {
	Tokenizer *tokenizer.Tokenizer
	File      *tokenizerfile.File
	Special   map[string]string // by role, such as "eos_token"
	Template  string
	StopIDs   []int
	Sampling  gguf.Metadata // under GGUF's names, such as "temp"

	Config     object // tokenizer_config.json
	Generation object // generation_config.json
}

// tokenizerFile holds the parts of tokenizer.json that a Tokenizer does not give back.
type tokenizerFile struct {
	Added []struct {
		ID      int
		Content string
	} `json:"added_tokens"`
	Model struct {
		Type         string
		Prefix       string `json:"continuing_subword_prefix"`
		ByteFallback bool   `json:"byte_fallback"`
		Merges       []merge
	}
}

// merge is "left right", which newer files write as a pair.
type merge [2]string

func (m *merge) UnmarshalJSON(data []byte) error {
	var joined string
	if data[0] != '"' {
		return json.Unmarshal(data, (*[2]string)(m))
	}
	err := json.Unmarshal(data, &joined)
	m[0], m[1], _ = strings.Cut(joined, " ")
	return err
}

func joinMerges(merges []merge) []string {
	joined := make([]string, len(merges))
	for i, m := range merges {
		joined[i] = m[0] + " " + m[1]
	}
	return joined
}

func (e *exporter) setToken(key string, value any) { e.Metadata[tokenizerPrefix+key] = value }

func (e *exporter) writeText(text Text, warn func(error)) error {
	var file tokenizerFile
	data, err := text.File.JSON()
	if err = cmp.Or(err, json.Unmarshal(data, &file)); err != nil {
		return fmt.Errorf("tokenizer.json: %w", err)
	}
	t, rows := text.Tokenizer, e.Arrays[embeddingName].Shape[0]
	tokens, types := listTokens(text, &file, rows)
	e.setToken("tokens", tokens)
	e.setToken("token_type", types)
	e.writeSpecialTokens(text, rows)

	// GGUF names a tokenizer's rules rather than stating them, so try the candidates until one behaves the same.
	var candidates []gguf.Metadata
	probe := probeText
	switch {
	case file.Model.Prefix == "##":
		for id, token := range tokens {
			if piece, continues := strings.CutPrefix(token, "##"); continues {
				tokens[id] = piece
			} else if types[id] == int32(tokenizer.NormalToken) {
				tokens[id] = spaceMark + token
			}
		}
		e.setToken("model", "bert")
		for _, flags := range [][2]bool{{true, true}, {false, false}, {true, false}, {false, true}} {
			candidates = append(candidates, gguf.Metadata{"normalizer.lowercase": flags[0], "normalizer.strip_accents": flags[1]})
		}
	case file.Model.Type == tokenizerfile.Unigram && !e.arch.encoder:
		e.writeUnigram(text.File, types)
		candidates = []gguf.Metadata{{"add_space_prefix": true}, {"add_space_prefix": false}}
	case file.Model.Merges == nil:
		return cannotExpress("a " + file.Model.Type + " tokenizer")
	case file.Model.ByteFallback && e.arch.ownTokenizerModel:
		e.setToken("merges", joinMerges(file.Model.Merges))
		candidates = []gguf.Metadata{{"model": e.arch.name, "add_space_prefix": false}}
	case file.Model.ByteFallback:
		e.setToken("model", "llama")
		e.setToken("scores", scoresFromMerges(t, file.Model.Merges, rows))
		candidates = []gguf.Metadata{{"add_space_prefix": true}, {"add_space_prefix": false}}
	default:
		e.setToken("model", "gpt2")
		e.setToken("merges", joinMerges(file.Model.Merges))
		for _, name := range preTokenizers {
			candidates = append(candidates, gguf.Metadata{"pre": name})
		}
		probe += ownWords(t, types)
	}
	written, fits := e.chooseRules(candidates, t, probe)
	if written == nil {
		return cannotExpress("the tokenizer")
	}
	if !fits {
		warn(errors.New("llama.cpp has no rule that splits text as this model's tokenizer does, so it will read " +
			"some prompts differently; Wick will not, since the file also holds the tokenizer itself"))
	}
	beyondGGUF := len(switches(text.File)) > 0 || text.File.Infilling != nil
	if !fits || beyondGGUF || !e.agreesInCorners(written, t, tokens, types) {
		e.Metadata[keptTokenizerKey] = string(data)
	}
	return nil
}

// writeUnigram adds the scores and the normaliser, and marks the unknown token.
func (e *exporter) writeUnigram(file *tokenizerfile.File, types []int32) {
	scores := make([]float32, len(types))
	for id, entry := range file.Model.Entries[:min(len(scores), len(file.Model.Entries))] {
		scores[id] = float32(entry.Score)
	}
	if id := file.Model.UnknownID; id != nil && *id < len(types) {
		types[*id] = int32(tokenizer.UnknownToken)
	}
	e.setToken("model", "t5")
	e.setToken("scores", scores)
	e.setToken("remove_extra_whitespaces", true)
	if table := file.CharMap(); len(table) > 0 {
		e.setToken("precompiled_charsmap", table)
	}
}

var byteToken = regexp.MustCompile(`^<0x[0-9A-F]{2}>$`)

// listTokens returns a token and its type for each row of the embedding.
func listTokens(text Text, file *tokenizerFile, rows int) (tokens []string, types []int32) {
	t, added := text.Tokenizer, map[int]string{}
	for _, token := range file.Added {
		added[token.ID] = token.Content
	}
	for id := range rows {
		token, kind := "", tokenizer.NormalToken
		if id < t.Size() {
			token = cmp.Or(added[id], t.Token(id))
		}
		switch {
		case token == "":
			token, kind = fmt.Sprintf("[PAD%d]", id), tokenizer.UnusedToken
		case file.Model.ByteFallback && token == text.Special["unk_token"]:
			kind = tokenizer.UnknownToken
		case file.Model.ByteFallback && byteToken.MatchString(token):
			kind = tokenizer.ByteToken
		case t.IsSpecial(id):
			kind = tokenizer.ControlToken
		case added[id] != "":
			kind = tokenizer.UserDefinedToken
		}
		tokens, types = append(tokens, token), append(types, int32(kind))
	}
	return tokens, types
}

func (e *exporter) writeSpecialTokens(text Text, rows int) {
	t := text.Tokenizer
	setID := func(role string, id int) {
		if id < rows {
			e.setToken(role+"_token_id", uint32(id))
		}
	}
	for name, role := range specialRoles {
		if id, ok := t.ID(text.Special[name]); ok {
			setID(role, id)
		}
	}
	stops := slices.Clone(text.StopIDs)
	if eos, ok := t.ID(text.Special["eos_token"]); ok {
		stops = slices.Insert(slices.DeleteFunc(stops, func(id int) bool { return id == eos }), 0, eos)
	}
	for i, id := range stops[:min(len(stops), len(stopRoles))] {
		setID(stopRoles[i], id)
	}
	if len(stops) > len(stopRoles) {
		ids := make([]int32, len(stops))
		for i, id := range stops {
			ids[i] = int32(id)
		}
		e.setToken("eos_token_ids", ids)
	}

	// What the tokenizer does counts, not what tokenizer_config.json says of it.
	framed, bare := t.Encode("a"), t.Encode("a", tokenizer.WithoutSpecialTokens())
	first, last := len(bare) > 0 && framed[0] != bare[0], len(bare) > 0 && framed[len(framed)-1] != bare[len(bare)-1]
	e.setToken("add_bos_token", first)
	e.setToken("add_eos_token", last && !e.arch.encoder)
	if first {
		setID("bos", framed[0])
	}
	if last && e.arch.encoder {
		setID(specialRoles["sep_token"], framed[len(framed)-1])
	}
	if text.Template != "" {
		e.Metadata[templateKey] = text.Template
	}
	for key, value := range text.Sampling {
		e.Metadata[samplingPrefix+key] = value
	}
}

// scoresFromMerges undoes transformers' conversion of SentencePiece: an earlier merge makes a better token.
func scoresFromMerges(t *tokenizer.Tokenizer, merges []merge, rows int) []float32 {
	scores := slices.Repeat([]float32{-1e9}, rows)
	for rank, m := range slices.Backward(merges) {
		if id, ok := t.ID(m[0] + m[1]); ok && id < rows {
			scores[id] = -float32(rank)
		}
	}
	return scores
}
