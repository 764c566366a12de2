package tests

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestOwnModelGuideShowsCodeThatRuns(t *testing.T) {
	read := func(path string) string { return strings.Join(strings.Fields(string(must(os.ReadFile(path)))), " ") }
	code := read("../loader/example_own_model_test.go") + read("../pipeline/example_own_model_test.go") +
		read("../examples/model/main.go") + read("../examples/recurrent/recurrence.go") + read("reference/own_model.py")
	blocks := regexp.MustCompile("```(?:go|python) (.*?) ```").FindAllStringSubmatch(read("../docs/own-model.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(code, block[1]) {
			t.Errorf("no example contains the guide's %.60q", block[1])
		}
	}
}
