package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const tinyBERT, tinyReranker = "../../weights/tiny-bert", "../../weights/tiny-bert-reranker"

type encoderResult struct {
	Index       int
	Dropped     int `json:"dropped_tokens"`
	Text, Label string
	Score       float32
	Embedding   []float32
}

func TestEmbedReadsFilesAsPeopleSaveThem(t *testing.T) {
	// This model's tokenizer sees every byte, so a stray one would change the vector.
	command := []string{"embed", "--json", "-m", "../../weights/tiny-roberta"}
	want, _, _ := infer(t, "", append(command, "the fox", "café", "end")...)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("the fox\r\ncafé\r\nend\r\n")
	for name, saved := range map[string]string{
		"clean":            "the fox\ncafé\nend\n",
		"BOM and CRLF":     "\ufeffthe fox\r\ncafé\r\nend\r\n",
		"CR":               "the fox\rcafé\rend\r",
		"blank lines":      "\nthe fox \n \t\n\ncafé\n\r\nend\n\n",
		"no final newline": "the fox\ncafé\nend",
		"joined files":     "the fox\n\ufeffcafé\nend",
		"UTF-16":           utf16,
	} {
		file := filepath.Join(t.TempDir(), "texts")
		if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, stderr, _ := infer(t, "", append(command, "--file", file)...); got != want || strings.Count(got, "\n") != 3 {
			t.Errorf("%s: got %q (%s), want %q", name, got, stderr, want)
		}
	}
}

func TestEmbedKeepsWhatPrecedesABadLine(t *testing.T) {
	stdout, stderr, status := infer(t, "one\r\n\r\ncaf\xe9\r\nlast\r\n", "embed", "-m", tinyBERT)
	if len(strings.Fields(stdout)) != 32 || !strings.Contains(stderr, "line 3 of standard input is not UTF-8") || status != 1 {
		t.Errorf("got %q, %q, status %d", stdout, stderr, status)
	}
}

func TestEmbedAnswersALineBeforeTheNextArrives(t *testing.T) {
	stdin, feed := io.Pipe()
	answers, stdout := io.Pipe()
	root := newRootCommand()
	root.SetArgs([]string{"embed", "-m", tinyBERT})
	root.SetIn(stdin)
	root.SetOut(stdout)
	status := make(chan int)
	go func() { status <- execute(t.Context(), root) }()
	lines := bufio.NewScanner(answers)
	for range 2 {
		if _, err := io.WriteString(feed, "the fox\n"); err != nil || !lines.Scan() || len(strings.Fields(lines.Text())) != 32 {
			t.Fatalf("got %q, %v", lines.Text(), err)
		}
	}
	feed.Close()
	if <-status != 0 {
		t.Error("the command failed")
	}
}

func TestCutTextsAreReported(t *testing.T) {
	args := []string{"classify", "-m", "../../weights/tiny-distilbert", "--max-length", "4", "a", "a a\na a a"}
	got := inferJSON[encoderResult](t, "", args...)
	if len(got) != 2 || got[0].Dropped != 0 || got[1].Dropped != 3 || got[1].Index != 1 || got[1].Score < 1.0/3 {
		t.Fatalf("got %+v", got)
	}
	stdout, stderr, _ := infer(t, "", args...)
	if !strings.HasPrefix(stdout, got[0].Label+"\t") || strings.Count(stdout, "\n") != 2 || !strings.Contains(stderr, "1 of 2 texts ran past 4") {
		t.Errorf("got %q and %q", stdout, stderr)
	}
}

func TestRerankOrdersAcrossBatches(t *testing.T) {
	var texts []string
	for i := range 2*batchTexts + 9 {
		texts = append(texts, strings.Repeat("a ", i%23)+strings.Repeat("b ", i/23)+"c")
	}
	stdin, args := strings.Join(texts, "\n"), []string{"rerank", "-m", tinyReranker, "--query", "a"}
	all := inferJSON[encoderResult](t, stdin, args...)
	for i, result := range all {
		if result.Text != texts[result.Index] || i > 0 && result.Score > all[i-1].Score {
			t.Fatalf("result %d is %+v", i, result)
		}
	}
	best := inferJSON[encoderResult](t, stdin, append(args, "--top-n", "3")...)
	if len(all) != len(texts) || !slices.EqualFunc(best, all[:3], func(a, b encoderResult) bool { return a.Index == b.Index }) {
		t.Errorf("of %d results the best are %+v, and with --top %+v", len(all), all[:3], best)
	}
}

func TestTheLongestLineIsRead(t *testing.T) {
	line := strings.Repeat(" ", maxLine-1) + "a\r\n"
	if results := inferJSON[encoderResult](t, line+"b", "embed", "-m", tinyBERT); len(results) != 2 {
		t.Errorf("got %d results", len(results))
	}
}

func TestEncoderCommandsNameTheirFailures(t *testing.T) {
	requireFailure(t, "not both", "", "embed", "-m", tinyBERT, "--file", "x", "text")
	requireFailure(t, "missing.txt", "", "embed", "-m", tinyBERT, "--file", "missing.txt")
	requireFailure(t, "line 1 of standard input has a NUL", "h\x00i\x00\n\x00", "embed", "-m", tinyBERT)
	requireFailure(t, "longer than 16 MiB", strings.Repeat("a", maxLine+1), "embed", "-m", tinyBERT)
	requireFailure(t, "(it has document, query)", "a\nb", "embed", "-m", "../../weights/tiny-xlm-roberta", "--prompt-name", "q")
	requireFailure(t, "--query", "", "rerank", "-m", tinyReranker, "text")
	requireFailure(t, "no sequence-classification head", "", "classify", "-m", tinyBERT, "text")
}
