package loader

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/wick/wick/loader/internal/hub"
)

// A hubName is a model's name on the hub, taken apart. At most one of file and tag is set.
type hubName struct{ id, revision, file, tag string }

var (
	hubAddress    = regexp.MustCompile(`^(?i:(https?://)?(www\.)?(huggingface\.co|hf\.co)/|hf://(models/)?)`)
	ollamaAddress = regexp.MustCompile(`^(ollama://|(https?://)?(ollama\.com|registry\.ollama\.ai)/)`)

	// The hub's pages and downloads have the revision before the file.
	pageAddress = regexp.MustCompile(
		`^([^/]+(?:/[^/]+)?)/(?:blob|resolve|raw|tree)/(refs/(?:pr|convert)/[^/]+|[^/]+)/?(.*)$`)
	uriAddress = regexp.MustCompile(`^([^@]+)@(refs/(?:pr|convert)/[^/]+|[^/]+)/(.+\.(?:gguf|safetensors|bin))$`)

	ggufType = regexp.MustCompile(`^(?i:(UD-)?([IT]?Q|B?FP?|MXFP|NVFP)\d\w*)$`)
)

// parseHubName parses owner/name[/file][:tag][@revision], or the address of a model or a file on the hub.
func parseHubName(name string) (hubName, error) {
	rest, isAddress := strings.CutPrefix(name, strings.TrimRight(os.Getenv("HF_ENDPOINT"), "/")+"/")
	if !isAddress || strings.HasPrefix(name, "/") {
		rest, isAddress = hubAddress.ReplaceAllString(name, ""), hubAddress.MatchString(name)
	}
	rest, query := splitQuery(rest, isAddress)
	n := splitHubName(rest)
	if isAddress {
		n.revision, n.file = unescape(n.revision), cmp.Or(unescape(n.file), query.Get("show_file_info"))
	}
	if n.file == configFile {
		n.file = ""
	}
	switch {
	case ollamaAddress.MatchString(name), isWord(n.id) && isWord(n.tag) && !ggufType.MatchString(n.tag):
		return n, absent("%s looks like a name in Ollama's registry, which Wick does not read; name a model on the "+
			"Hugging Face hub, like owner/name or owner/name:Q4_K_M, or the file after FROM in `ollama show --modelfile %s`",
			name, path.Base(name))
	case !isAddress && strings.Contains(name, "://"):
		return n, absent("%s is not on the hub; download it and name the file or, "+
			"if that host is a mirror, set HF_ENDPOINT", name)
	case !hub.ValidID(n.id), isGGUFName(n.id), path.Ext(n.id) == ".safetensors", strings.ContainsAny(n.tag, `/\`),
		n.file != "" && (!isWeightsName(n.file) || n.tag != ""):
		return n, notAName(name)
	}
	return n, nil
}

func isWord(text string) bool { return hub.ValidID(text) && path.Dir(text) == "." }

func notAName(name string) error {
	return absent("%s is no file or folder, nor a hub name like owner/name, "+
		"owner/name:Q4_K_M or owner/name/file.gguf", name)
}

func splitHubName(name string) (n hubName) {
	for _, address := range []*regexp.Regexp{pageAddress, uriAddress} {
		if match := address.FindStringSubmatch(name); match != nil {
			return hubName{id: match[1], revision: match[2], file: match[3]}
		}
	}
	name, revision, pinned := strings.Cut(name, "@")
	name, n.tag, _ = strings.Cut(name, ":")
	if n.revision = revision; !pinned {
		n.revision = "main"
	} else if before, after, ok := strings.Cut(revision, ":"); ok {
		n.revision, n.tag = before, after
	}
	n.id = strings.TrimSuffix(name, "/")
	if parts := strings.SplitN(n.id, "/", 3); len(parts) == 3 {
		n.id, n.file = parts[0]+"/"+parts[1], parts[2]
	}
	return n
}

// splitQuery takes what follows ? or # off an address.
func splitQuery(name string, isAddress bool) (string, url.Values) {
	if !isAddress {
		return name, nil
	}
	name, _, _ = strings.Cut(name, "#")
	name, query, _ := strings.Cut(name, "?")
	values, _ := url.ParseQuery(query) // Whatever is malformed is of no use to us.
	return name, values
}

func unescape(text string) string {
	plain, _ := url.PathUnescape(text) // A stray % stands for itself.
	return cmp.Or(plain, text)
}

func isWeightsName(name string) bool {
	name = strings.TrimSuffix(name, indexSuffix)
	return isGGUFName(name) || strings.HasSuffix(name, ".safetensors") || pickleName.MatchString(name)
}
