package tokenizerfile

import "strings"

// A class is one of transformers' tokenizer classes. Of tokenizer.json it keeps only the vocabulary, the character
// map and perhaps the post-processor, and it sets the other stages from the settings.
type class struct {
	model  string // the type of its model
	file   string // holds its vocabulary if there is no tokenizer.json
	tokens string // its special tokens by default, as role=token

	stages func(s *Settings, f *File, charMap []byte)
	frame  func(s *Settings) (single, pair []string) // as template takes them; nil to keep the file's
	// arrange turns SentencePiece's tokens into the class's, whose ids may differ.
	arrange func(s *Settings, pieces []Entry) []Entry
	// additional completes additional_special_tokens.
	additional func(s *Settings, given []tokenDef) []tokenDef

	trustsFrame   bool // frame serves only where tokenizer.json has no post-processor
	trimsOffsets  bool // the frame takes the spaces off the tokens' offsets
	maskStrips    bool // the mask token swallows the space before it
	resetsSpecial bool // special tokens lose any flags that the files give them
}

const (
	endOfText     = "bos=<|endoftext|> eos=<|endoftext|> unk=<|endoftext|>"
	bertTokens    = "unk=[UNK] sep=[SEP] pad=[PAD] cls=[CLS] mask=[MASK]"
	debertaTokens = "bos=[CLS] eos=[SEP] " + bertTokens
	qwenTokens    = "bos= pad=<|endoftext|> " + endOfText
	llamaTokens   = "bos=<s> eos=</s> unk=<unk>"
	robertaTokens = llamaTokens + " sep=</s> cls=<s> pad=<pad> mask=<mask>"
)

var (
	// asWritten is TokenizersBackend, or PreTrainedTokenizerFast, which takes tokenizer.json as it is.
	asWritten = &class{file: sentencePieceFile}

	bert  = &class{model: WordPiece, file: wordListFile, tokens: bertTokens, stages: bertStages, frame: bertFrame}
	mpnet = &class{
		model: WordPiece, file: wordListFile, tokens: "unk=[UNK] " + robertaTokens,
		stages: bertStages, frame: robertaFrame("cls", "sep"), maskStrips: true, trimsOffsets: true,
	}
	gpt2    = &class{model: BPE, file: vocabFile, tokens: endOfText + " pad=", stages: gpt2Stages}
	whisper = &class{model: BPE, file: vocabFile, tokens: endOfText, stages: gpt2Stages, frame: whisperFrame}
	roberta = &class{
		model: BPE, file: vocabFile, tokens: robertaTokens, stages: gpt2Stages, frame: robertaFrame("cls", "sep"),
		trimsOffsets: true,
	}
	deberta = &class{
		model: BPE, file: vocabFile, tokens: debertaTokens, stages: gpt2Stages, frame: robertaFrame("cls", "sep"),
	}
	neoX = &class{
		model: BPE, file: vocabFile, tokens: endOfText + " pad=<|padding|>", stages: neoXStages, frame: optionalFrame,
	}
	qwen2 = &class{
		model: BPE, file: vocabFile, tokens: qwenTokens, stages: qwenStages(qwen2Words), resetsSpecial: true,
	}
	qwen35 = &class{model: BPE, tokens: qwenTokens, stages: qwenStages(qwen35Words)}
	cohere = &class{
		model: BPE, file: vocabFile, stages: cohereStages,
		tokens: "bos=<BOS_TOKEN> eos=<|END_OF_TURN_TOKEN|> unk=<UNK> sep=<SEP> pad=<PAD> cls=<CLS> mask=<MASK_TOKEN>",
	}
	llama     = &class{model: BPE, file: sentencePieceFile, tokens: llamaTokens, stages: llamaStages}
	codeLlama = &class{
		model: BPE, file: sentencePieceFile, stages: codeLlamaStages, frame: codeLlamaFrame,
		tokens: llamaTokens + " prefix=▁<PRE> middle=▁<MID> suffix=▁<SUF> eot=▁<EOT> fill=<FILL_ME>",
	}
	gemma = &class{
		model: BPE, file: sentencePieceFile, tokens: "bos=<bos> eos=<eos> unk=<unk> pad=<pad> mask=<mask>",
		stages: gemmaStages,
	}
	xlmRoberta = &class{
		model: Unigram, file: "sentencepiece.bpe.model", tokens: robertaTokens,
		stages: xlmRobertaStages, frame: robertaFrame("bos", "eos"), arrange: arrangeXLMRoberta,
	}
	camembert = &class{
		model: Unigram, file: "sentencepiece.bpe.model", tokens: robertaTokens, maskStrips: true,
		stages: camembertStages, frame: robertaFrame("bos", "eos"),
		arrange: arrangeCamembert, additional: camembertUnused,
	}
	albert = &class{
		model: Unigram, file: "spiece.model", tokens: "unk=<unk> pad=<pad> " + debertaTokens,
		stages: albertStages, frame: bertFrame, trustsFrame: true,
	}
	debertaV2 = &class{
		model: Unigram, file: "spm.model", tokens: debertaTokens, stages: debertaV2Stages, frame: bertFrame,
	}
	siglip = &class{
		model: Unigram, file: "spiece.model", tokens: "eos=</s> unk=<unk> pad=</s>", stages: siglipStages, frame: t5Frame,
	}
	t5 = &class{
		model: Unigram, file: "spiece.model", tokens: "eos=</s> unk=<unk> pad=<pad>",
		stages: t5Stages, frame: t5Frame, arrange: arrangeT5, additional: t5Sentinels,
	}
)

func (c *class) hasRole(role string) bool { return strings.Contains(c.tokens, role+"=") }
