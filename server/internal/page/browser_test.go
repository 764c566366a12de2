package page_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"
)

// WebDriver's codes for keys. Shift stays down until release.
const enter, escape, tab, shift, release = "\ue007", "\ue00c", "\ue004", "\ue008", "\ue000"

// A browser is headless Chromium, driven through chromedriver.
type browser struct {
	*testing.T
	session string
}

type object = map[string]any

func openBrowser(t *testing.T) browser {
	if os.Getenv("WICK_TEST_BROWSER") == "" {
		t.Skip("set WICK_TEST_BROWSER=1 to run the page in Chromium; it needs chromedriver")
	}
	driver := exec.Command("chromedriver", "--port=0")
	output, _ := driver.StdoutPipe()
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = driver.Process.Kill(), driver.Wait() })
	b, started := browser{T: t}, regexp.MustCompile(`successfully on port (\d+)`)
	for lines := bufio.NewScanner(output); b.session == "" && lines.Scan(); {
		if match := started.FindStringSubmatch(lines.Text()); match != nil {
			b.session = "http://127.0.0.1:" + match[1] + "/session"
		}
	}
	go io.Copy(io.Discard, output) //nolint:errcheck

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it does not start as root
	}
	var session struct{ SessionID string }
	options := object{"goog:chromeOptions": object{"args": args}, "goog:loggingPrefs": object{"browser": "ALL"}}
	b.call("", object{"capabilities": object{"alwaysMatch": options}}, &session)
	b.session += "/" + session.SessionID
	t.Cleanup(func() {
		quit, _ := http.NewRequest(http.MethodDelete, b.session, nil)
		if response, err := http.DefaultClient.Do(quit); err == nil {
			response.Body.Close()
		}
	})
	return b
}

func (b browser) call(command string, arguments object, result any) {
	b.Helper()
	body, _ := json.Marshal(arguments)
	response, err := http.Post(b.session+command, "application/json", bytes.NewReader(body))
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &struct{ Value any }{result}) != nil {
		b.Fatalf("%s %v: %.500s", command, arguments, body)
	}
}

// value returns that of a JavaScript expression, in which $ finds an element.
func (b browser) value(expression string) (value any) {
	b.Helper()
	script := "const $ = (selector) => document.querySelector(selector); return " + expression
	b.call("/execute/sync", object{"script": script, "args": []any{}}, &value)
	return value
}

// await waits for an expression to have a value.
func (b browser) await(expression string, want any) {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); b.value(expression) != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s is %q, want %q; the page says:\n%s", expression, b.value(expression), want, b.value("document.body.innerText"))
		}
	}
}

func (b browser) element(selector string) (path string) {
	b.Helper()
	var reference map[string]string
	b.call("/element", object{"using": "css selector", "value": selector}, &reference)
	for _, id := range reference {
		path = "/element/" + id
	}
	return path
}

func (b browser) click(selector string) {
	b.Helper()
	b.call(b.element(selector)+"/click", object{}, nil)
}

// press types into an element or, if it takes files, gives it one.
func (b browser) press(selector, keys string) {
	b.Helper()
	b.call(b.element(selector)+"/value", object{"text": keys}, nil)
}

func (b browser) devTools(command string, parameters object, result any) {
	b.Helper()
	b.call("/goog/cdp/execute", object{"cmd": command, "params": parameters}, result)
}

// checkConsole fails if a script threw, or the page broke its own policy. Refused requests are expected.
func (b browser) checkConsole() {
	var entries []struct{ Level, Source, Message string }
	b.call("/se/log", object{"type": "browser"}, &entries)
	for _, entry := range entries {
		if entry.Level == "SEVERE" && entry.Source != "network" {
			b.Error(entry.Message)
		}
	}
}
