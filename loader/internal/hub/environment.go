package hub

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// environment holds the settings that huggingface_hub's variables give.
type environment struct {
	endpoint    *url.URL
	token       string
	tokenSource string // the variable or file that it came from
	userAgent   string
	cache       string
	noLinks     bool
	offline     string        // the variable that forbids requests, if one does
	headTimeout time.Duration // for an answer about a file
	idleTimeout time.Duration // for the next bytes of a download
}

// byCaller stands in for the variable, where a program forbids requests.
const byCaller = "the caller"

func readEnvironment() (environment, error) {
	endpoint, err := url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"))
	if err != nil || endpoint.Host == "" {
		return environment{}, errors.New("HF_ENDPOINT is not a URL; write it like https://huggingface.co")
	}
	userHome, _ := os.UserHomeDir() // without one, the cache lies under the working folder
	caches := cmp.Or(pathIn("XDG_CACHE_HOME"), filepath.Join(userHome, ".cache"))
	home := cmp.Or(pathIn("HF_HOME"), filepath.Join(caches, "huggingface"))
	e := environment{
		endpoint:    endpoint,
		userAgent:   "wick",
		cache:       cmp.Or(pathIn("HF_HUB_CACHE"), pathIn("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")),
		noLinks:     isOn("HF_HUB_DISABLE_SYMLINKS"),
		headTimeout: timeout("HF_HUB_ETAG_TIMEOUT", 10*time.Second),
		idleTimeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT", 30*time.Second),
	}
	if variable := firstSet("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"); isOn(variable) {
		e.offline = variable
	}
	if origin := os.Getenv("HF_HUB_USER_AGENT_ORIGIN"); origin != "" {
		e.userAgent += "; origin/" + origin
	}
	if !isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		e.token, e.tokenSource = findToken(home)
	}
	return e, nil
}

func findToken(home string) (token, source string) {
	source = firstSet("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")
	if token = strings.TrimSpace(os.Getenv(source)); token != "" {
		return token, source
	}
	source = cmp.Or(pathIn("HF_TOKEN_PATH"), filepath.Join(home, "token"))
	saved, _ := os.ReadFile(source) // left by `hf auth login`
	return strings.TrimSpace(string(saved)), source
}

// firstSet returns the name of a variable if it is set, and otherwise its older name.
func firstSet(variable, older string) string {
	if os.Getenv(variable) != "" {
		return variable
	}
	return older
}

func isOn(variable string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv(variable)))
}

var mention = regexp.MustCompile(`\$\w+|\$\{\w+\}`)

// pathIn returns the path in a variable. As in Python, ~ and the variables that are set are expanded, and others stay.
func pathIn(variable string) string {
	path := os.Getenv(variable)
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		userHome, _ := os.UserHomeDir()
		path = filepath.Join(userHome, path[1:])
	}
	return mention.ReplaceAllStringFunc(path, func(text string) string { return cmp.Or(os.ExpandEnv(text), text) })
}

func timeout(variable string, fallback time.Duration) time.Duration {
	if seconds, _ := strconv.ParseFloat(os.Getenv(variable), 64); seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	return fallback
}
