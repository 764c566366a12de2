//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets a test start this binary as the command itself.
func TestMain(m *testing.M) {
	if os.Getenv("WICK_TEST_MAIN") != "" {
		main()
	}
	m.Run()
}

func process(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "WICK_TEST_MAIN=1"), new(strings.Builder)
	return cmd
}

func requireQuietDeath(t *testing.T, cmd *exec.Cmd, cause syscall.Signal) {
	t.Helper()
	err := cmd.Wait()
	if stderr := cmd.Stderr.(*strings.Builder); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != cause || stderr.Len() > 0 {
		t.Errorf("got %v and %q, want %v", err, stderr, cause)
	}
}

func TestASignalLeavesNoPartialFile(t *testing.T) {
	folder := t.TempDir()
	cmd := process(t, transcribing("-", "-o", filepath.Join(folder, "talk.srt"))...)
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil { // The command is stuck reading this.
		t.Fatal("cannot start the command")
	}
	files := func() int {
		entries, _ := os.ReadDir(folder)
		return len(entries)
	}
	for start := time.Now(); files() == 0; time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the command wrote nothing")
		}
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if requireQuietDeath(t, cmd, syscall.SIGTERM); files() != 0 {
		t.Error("a file was left")
	}
}

func TestAClosedPipeEndsTheCommandQuietly(t *testing.T) {
	cmd := process(t, "tokenize", "-m", tinyLlama)
	cmd.Stdin = strings.NewReader(strings.Repeat("z ", 1<<16)) // Its ids are more than a pipe holds.
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the command")
	}
	if _, err := io.CopyN(io.Discard, stdout, 1); err != nil {
		t.Fatal(err)
	}
	stdout.Close()
	requireQuietDeath(t, cmd, syscall.SIGPIPE)
}

func TestASignalEndsLiveSoundAndKeepsItsText(t *testing.T) {
	sound, err := os.ReadFile(chirps)
	if err != nil {
		t.Fatal(err)
	}
	cmd := process(t, "transcribe", "-m", "../../weights/tiny-wav2vec2", "--live", "-")
	stdin, _ := cmd.StdinPipe() // which stays open
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the command")
	}
	text := bufio.NewReader(stdout)
	if _, err := stdin.Write(sound); err != nil {
		t.Fatal(err)
	}
	if _, err := text.ReadString('\n'); err != nil || cmd.Process.Signal(syscall.SIGINT) != nil {
		t.Fatal("no text came while the sound went on")
	}
	if rest, _ := io.ReadAll(text); len(rest) == 0 {
		t.Error("the last words were lost")
	}
	requireQuietDeath(t, cmd, syscall.SIGINT)
}
