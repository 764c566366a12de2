package tokenizer

// Pieces that the patterns of the word rules share.
const (
	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	wordLead    = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	lowerWord   = wordLead + upper + `*` + lower + `+`
	upperWord   = wordLead + upper + `+` + lower + `*`
	letters     = wordLead + `\p{L}+|`
	markedWord  = wordLead + `[\p{L}\p{M}]+` + contraction + `?|`
	signs       = ` ?[^\s\p{L}\p{N}]+[\r\n]*|`
	pathSigns   = ` ?[^\s\p{L}\p{N}]+[\r\n/]*|`
	spaces      = `\s+(?!\S)|\s+`
	blanks      = `\s*[\r\n]+|` + spaces
	lines       = `[^\n]+|\n+`
	hanAndKana  = `[\u4e00-\u9fa5\u3040-\u30ff]+`

	// thousands groups digits in threes from the right. Only a number's first group looks to its end, or a long
	// number would take quadratic time.
	thousands      = `(?<=\p{N})\p{N}{3}|(?<!\p{N})\p{N}{1,3}(?=(?>(?:\p{N}{3})*)(?!\p{N}))`
	asciiThousands = `(?<=[0-9])[0-9]{3}|(?<![0-9])[0-9]{1,3}(?=(?>(?:[0-9]{3})*)(?![0-9]))`
)

// The patterns, each named after the first model to use it.
const (
	llama3Words = contraction + `|` + letters + `\p{N}{1,3}|` + signs + blanks
	qwen2Words  = contraction + `|` + letters + `\p{N}|` + signs + blanks
	qwen35Words = contraction + `|` + wordLead + `[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|` + blanks
	tekkenWords = lowerWord + `|` + upperWord + `|\p{N}|` + pathSigns + blanks
	gpt4oWords  = lowerWord + contraction + `?|` + upperWord + contraction + `?|\p{N}{1,3}|` + pathSigns + blanks
	bloomWords  = ` ?[^(\s|.,!?…。，、।۔،)]+`

	jais2Words = contraction + `|` + letters + `\p{N}{1,3}|` + signs + `\s*[\r\n]+|` +
		`(?:\s{512}|\s{256}|\s{128}|\s{64}|\s{32}|\s{16}|\s{8}|\s{4}|\s{1,2})(?!\S)|\s`
	horizonWords = contraction + `|` + wordLead + `[\p{L}\p{M}\u200c\u200d]+|\p{N}{1,3}|` + signs + blanks
	seedWords    = contraction + `|` + letters + `\p{N}| ?[^\s\p{L}\p{N}]+|` + blanks
	exaoneWords  = contraction + `|` + wordLead + `\p{L}(?:[\p{L}\p{M}]| (?=\p{L}))*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?|` + blanks
	kimiWords    = kimiHan + `+|` + wordLead + `[\p{L}-` + kimiHan + `]+` + contraction + `?|\p{N}{1,3}|` + signs + blanks
	kimiHan      = `[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff` + "\U00020000-\U0002a6df\U0002a700-\U0002ebef\U0002f800-\U0002fa1f]"

	youtuScripts = `[\uac00-\ud7a3\u3131-\u318e]+|[！…“”‘’—：；，\u3001-\u303f\ufe30-\ufe4f]+|[\u3105-\u312f]+|` + hanAndKana
	afmoeScripts = `[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf` +
		`\u4e00-\ufaff\uff65-\uff9f]+`

	deepSeek3Runs  = `[!-/:-@\[-\x60{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+`
	deepSeek3Words = deepSeek3Runs + `[\r\n]*|` + blanks
	deepSeekHan    = `[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+`

	// deepSeekLetters are the letters that have case, less a few blocks that the model's own list leaves out.
	deepSeekLetters = `\s?[\p{Lu}\p{Ll}\p{Lt}-[\u10c7-\u10ff\u2d00-\u2d2d\ua7bb-\ua7ff\uab30-\uab6f` + "\U00016e40-\U0001dfff" + `]]+`
)
