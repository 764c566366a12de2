package llamacpp

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

// llama.cpp's converter keeps two rows of a Qwen3 reranker's head, those of "yes" and "no", and writes its prompt as a
// template. That becomes a classifier with the files of a sentence-transformers cross-encoder, whose score is the
// probability of the first label against the second.

const (
	rerankTemplateKey = templateKey + ".rerank"
	scoreFolder       = "1_LogitScore"
)

func readQwen3(m *Model, config object, f *gguf.Fields, s shape) error {
	if m.has(classifierName) {
		config["architectures"], config["id2label"] = []string{"Qwen3ForSequenceClassification"}, m.labels(f)
		config["pad_token_id"] = nil // llama.cpp takes the last token, whatever it is.
	}
	return readQwen(m, config, f, s)
}

func writeQwen3(e *exporter) error {
	if e.has(classifierName) {
		return cannotExpress("a sequence-classification head")
	}
	return writeQwen(e)
}

func (m *Model) isPromptedReranker() bool {
	return m.statedArchitecture().name == "qwen3" && m.height(classifierName) == 2 &&
		m.fields("").Has(rerankTemplateKey)
}

// rerankerFile returns one of the cross-encoder's files, or nil.
func rerankerFile(name string) any {
	logits := object{"method": "forward", "method_output_name": "logits", "format": "flat"}
	return map[string]any{
		modulesFile: []object{
			{"path": "", "type": modulePrefix + "Transformer"},
			{"path": scoreFolder, "type": modulePrefix + "LogitScore"},
		},
		"config_sentence_transformers.json": object{"model_type": "CrossEncoder"},
		"sentence_bert_config.json": object{
			"transformer_task": "sequence-classification", "modality_config": object{"message": logits},
		},
		scoreFolder + "/config.json": object{"true_token_id": 0, "false_token_id": 1, "module_input_name": "scores"},
	}[name]
}

var rerankSlot = regexp.MustCompile(`\{(query|document)\}`)

// rerankTemplate turns the prompt, with its {query} and {document}, into a chat template for messages in those roles.
func rerankTemplate(prompt string) string {
	var template strings.Builder
	slots := rerankSlot.FindAllStringSubmatch(prompt, -1)
	for i, text := range rerankSlot.Split(prompt, -1) {
		quoted, _ := json.Marshal(text) // A string cannot fail.
		if template.WriteString("{{ " + string(quoted) + " }}"); i < len(slots) {
			template.WriteString(`{{ (messages | selectattr("role", "eq", "` + slots[i][1] + `") | first).content }}`)
		}
	}
	return template.String()
}
