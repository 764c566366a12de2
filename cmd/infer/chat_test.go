package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestSystemSetsTheSystemPrompt(t *testing.T) {
	args := []string{"-m", tinyLlama, "-n", "1"}
	prompt := func(more ...string) []int {
		return inferJSON[runResult](t, "hi", slices.Concat([]string{"run"}, args, more)...)[0].PromptIDs
	}
	terse, plain := prompt("--system", "be terse"), prompt()
	const typed = "/system be terse\nhi\n/clear\nhi\n/system\nagain\n/clear\nhi\n"
	turns := inferJSON[runResult](t, typed, append([]string{"chat", "--system", "be wordy"}, args...)...)
	if len(turns) != 4 {
		t.Fatalf("got %d answers", len(turns))
	}
	for i, want := range [][]int{terse, terse, plain, plain} {
		got := turns[i].PromptIDs
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) || (len(got) > len(want)) != (i == 2) {
			t.Errorf("turn %d: got %v, want %v, and more only in turn 2", i, got, want)
		}
	}
}

func TestUnknownCommandsAreNotForTheModel(t *testing.T) {
	for line, want := range map[string]bool{
		"/?": true, "/set system x": true, "/clear all": true,
		"/etc/hosts is what?": false, " /tmp is full": false, "// a comment": false, "/a b\nc": false,
	} {
		var help strings.Builder
		c := conversation{cmd: new(cobra.Command), interactive: true}
		c.cmd.SetErr(&help)
		if got := c.obey(line); got != want || strings.Contains(help.String(), "/system") != want {
			t.Errorf("%q: got %v and the help %q", line, got, help.String())
		}
	}
}
