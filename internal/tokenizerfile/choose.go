package tokenizerfile

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// classNames lacks the ending "Tokenizer" or "TokenizerFast" of each name.
var classNames = map[*class]string{
	asWritten: "TokenizersBackend PreTrained PythonBackend Bloom",
	bert:      "Bert DistilBert ConvBert Electra MobileBert SqueezeBert Lxmert DPRContextEncoder DPRQuestionEncoder",
	gpt2:      "GPT2 CodeGen",
	roberta:   "Roberta Bart Longformer LED Mvp",

	albert: "Albert", camembert: "Camembert", codeLlama: "CodeLlama", cohere: "Cohere", deberta: "Deberta",
	debertaV2: "DebertaV2", gemma: "Gemma", llama: "Llama", mpnet: "MPNet", neoX: "GPTNeoX", qwen2: "Qwen2",
	qwen35: "Qwen3_5", siglip: "Siglip", marian: "Marian",
	t5: "T5", whisper: "Whisper", xlmRoberta: "XLMRoberta",
}

// modelTypes has the types that transformers registers each class for. It registers none for "llama".
var modelTypes = map[*class]string{
	asWritten: `mistral mistral3 ministral ministral3 mixtral phi3 phimoe modernbert modernbert-decoder olmo2
		olmo3 stablelm granite granitemoe granitemoehybrid glm glm4 glm4_moe gpt_bigcode internlm2 internlm3 jamba
		nemotron llava smolvlm umt5 xlm-roberta-xl`,
	bert:       "bert distilbert electra convbert mobilebert squeezebert megatron-bert ernie nomic_bert",
	gpt2:       "gpt2 gpt_neo gptj codegen opt phi starcoder2 dbrx",
	roberta:    "roberta roberta-prelayernorm bart longformer data2vec-text",
	neoX:       "gpt_neox olmo olmoe mpt mamba mamba2 falcon_mamba rwkv",
	qwen2:      "qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe qwen3_next qwen3_vl qwen3_vl_moe",
	qwen35:     "qwen3_5 qwen3_5_text qwen3_5_moe qwen3_5_moe_text",
	gemma:      "gemma gemma2 gemma3 gemma3_text gemma3n gemma3n_text recurrent_gemma t5gemma",
	xlmRoberta: "xlm-roberta xmod gte jina_embeddings_v3",

	albert: "albert", camembert: "camembert", cohere: "cohere cohere2", deberta: "deberta", debertaV2: "deberta-v2",
	mpnet: "mpnet", marian: "marian",
	t5: "t5 mt5", whisper: "whisper",
}

// mislabelledTypes get their registered class whatever the files name, as do all the types of asWritten.
var mislabelledTypes = []string{"qwen2", "qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"}

// foreignClasses are those whose work no tokenizer.json describes, with what they need.
var foreignClasses = map[string]string{
	"BertJapanese": "a Japanese word segmenter", "RoFormer": "a Chinese word segmenter",
	"Phobert": "fastBPE", "Bertweet": "fastBPE",
}

// findClass returns the class that has a word in its list, or nil.
func findClass(lists map[*class]string, word string) *class {
	for c, list := range lists {
		if slices.Contains(strings.Fields(list), word) {
			return c
		}
	}
	return nil
}

func (s *Settings) className() string { return cmp.Or(s.Class, s.model.Class) }

// chooseClass follows AutoTokenizer, which distrusts the class that some types of model name. A class that is not
// known here takes tokenizer.json as it is, and has no other file.
func (s *Settings) chooseClass() (*class, error) {
	registered := findClass(modelTypes, s.model.Type)
	if s.className() == "" {
		return cmp.Or(registered, asWritten), nil
	}
	name := strings.TrimSuffix(strings.TrimSuffix(s.className(), "Fast"), "Tokenizer")
	named := cmp.Or(findClass(classNames, name), new(class))
	hasOwnCode := bytes.HasPrefix(s.AutoMap, []byte("[")) || bytes.Contains(s.AutoMap, []byte(`"AutoTokenizer"`))
	switch {
	case hasOwnCode:
	case registered == asWritten, slices.Contains(mislabelledTypes, s.model.Type):
		return registered, nil
	case foreignClasses[name] != "":
		const format = "the tokenizer_class %q needs %s, which is not supported"
		return nil, unsupported(format, s.className(), foreignClasses[name])
	case named == llama: // which many byte-level tokenizers claim to be
		data, err := s.tokenizerJSON()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if bytes.Contains(data, []byte(`"ByteLevel"`)) {
			return asWritten, nil
		}
	}
	return named, nil
}
