package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// A file that is not cached is absent only on the hub's word: a 404, or a listing of the commit's files. Both are kept
// in the cache. Anything else is an error, because a model without one of its settings files still runs, wrongly.
//
// The exception is a snapshot that Wick's first release or Python began. It has no listing, and no word on the files
// that they did not ask for. It has to work without the hub, so there some files are presumed absent.

// find describes a file that is not in the cache.
func (r *Repo) find(ctx context.Context, name string) (remoteFile, error) {
	switch {
	case !isLocal(name):
		return remoteFile{}, fmt.Errorf("%s: %q is not the name of a file inside the model", r.id, name)
	case r.commit == "" || r.updating: // An update asks again: a mirror may have erred.
		return r.ask(ctx, name, required)
	case isFile(r.absencePath(name)), r.listing.lacks(name) && !r.answered:
		return remoteFile{}, r.lacks(name)
	}
	n := required
	if r.listing.lacks(name) || r.mayPresume(name) && r.holdsWeights() && !r.isDecisive(name) {
		n = desirable
	}
	file, err := r.ask(ctx, name, n)
	refused := errors.Is(err, fs.ErrPermission)
	switch {
	case !refused && !errors.Is(err, ErrOffline):
		return file, err
	case r.listing.lacks(name):
		return file, r.lacks(name)
	case !r.mayPresume(name):
		return file, err
	case r.isDecisive(name) && !refused: // A refusal does not interrupt a download: the token has gone since.
		return file, fmt.Errorf("%w. If the model has no such file, name its folder instead: %s", err, r.snapshotPath(""))
	}
	if r.silence == nil && r.offline == "" {
		r.silence = err // Nothing more is downloaded, or it might be run without the file.
	}
	if !r.holds(".gitattributes") { // Only a download of the whole repository brings that.
		r.warnOnce(fmt.Errorf("the cache does not say whether it holds all of %s, so the optional files that it lacks "+
			"count as absent; `infer pull` settles that", r.id))
	}
	return file, kindError{err, fs.ErrNotExist}
}

// ask is describe, where a request is allowed. It takes the occasion to get the commit's listing.
func (r *Repo) ask(ctx context.Context, name string, n need) (remoteFile, error) {
	switch {
	case r.offline != "":
		return remoteFile{}, r.notCached(name)
	case r.silence != nil:
		return remoteFile{}, r.silence
	}
	file, err := r.describe(ctx, name, n)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		r.wantListing(ctx) // That of a gated model is public.
	}
	if errors.Is(err, ErrOffline) && len(r.cached()) > 0 {
		err = fmt.Errorf("%s of %s is not in the cache: %w", name, r.id, err)
	}
	return file, err
}

// mayPresume reports whether the snapshot is an older one, which shows no sign of the file.
func (r *Repo) mayPresume(name string) bool {
	_, err := os.Lstat(r.snapshotPath(name)) // A link that has lost its blob is a sign.
	isPart := path.Ext(name) == ".gguf" || strings.Contains(path.Base(name), "-of-")
	return !r.listing.kept && !r.answered && err != nil && !isPart && len(r.cached()) > 0
}

func (r *Repo) holdsWeights() bool {
	return slices.ContainsFunc(r.cached(), func(name string) bool {
		return slices.Contains([]string{".safetensors", ".bin", ".gguf"}, path.Ext(name))
	})
}

// isDecisive reports whether both the first release and Python always ask for the file when they run this kind of
// model. If an older snapshot has weights and no word on it, then its download was cut off or was for another task.
func (r *Repo) isDecisive(name string) bool {
	if !r.holdsWeights() || r.holds(".gitattributes") {
		return false
	}
	var model struct {
		Type          string   `json:"model_type"`
		Architectures []string `json:"architectures"`
		Template      any      `json:"chat_template"`
	}
	for _, file := range []string{"tokenizer_config.json", "config.json"} {
		data, _ := os.ReadFile(r.snapshotPath(file))
		_ = json.Unmarshal(data, &model) // The loader reports a bad file.
	}
	switch model.Type {
	case "gemma3", "gemma3_text", "gpt2", "llama", "ministral", "mistral", "phi3", "qwen2", "qwen3":
		return name == "tokenizer_config.json" || name == "generation_config.json" ||
			name == "chat_template.jinja" && model.Template == nil
	case "whisper":
		return name == "preprocessor_config.json" || name == "generation_config.json"
	case "bert", "camembert", "distilbert", "roberta", "xlm-roberta":
		embeds := !strings.Contains(fmt.Sprint(model.Architectures), "ForSequenceClassification")
		return name == "tokenizer_config.json" || name == "modules.json" && embeds ||
			(name == "sentence_bert_config.json" || name == "config_sentence_transformers.json") && r.holds("modules.json")
	}
	return false
}
