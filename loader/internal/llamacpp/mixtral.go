package llamacpp

import "github.com/wick/wick/loader/internal/gguf"

// In GGUF, Mixtral is Llama with experts.

func readMixtral(config object, f *gguf.Fields) {
	config["model_type"], config["architectures"] = "mixtral", []string{"MixtralForCausalLM"}
	readExperts(config, f, "num_local_experts")
}

func mixtralDefaults(fields rawObject) (settings, error) {
	if count, ok := fields["num_experts"]; ok {
		fields["num_local_experts"] = count
	}
	c, err := mistralDefaults(fields)
	c.Epsilon, c.Theta, c.Window = 1e-5, 1e6, nil
	return c, err
}

func writeMixtral(e *exporter) error {
	own := struct {
		Experts int `json:"num_local_experts"`
		TopK    int `json:"num_experts_per_tok"`
	}{Experts: 8, TopK: 2}
	err := e.decode(&own)
	e.writeExperts(own.Experts, own.TopK)
	return err
}
