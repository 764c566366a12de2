package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"
)

// A server is a process of infer serve, on a loopback port of its own. It is killed if it passes the memory cap.
type server struct {
	process *exec.Cmd
	url     string
	peak    atomic.Int64 // of resident memory, in MB
}

var (
	listening    = regexp.MustCompile(`url=(\S+)`)
	peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
)

func startServer(ctx context.Context, templateFile string) (*server, error) {
	s := &server{process: exec.CommandContext(ctx, *infer, "serve", "-m", *model, "--device", "cpu",
		"--addr", "127.0.0.1:0", "--chat-template", templateFile)}
	s.process.Env = append(os.Environ(), "WICK_API_KEY=")
	log, err := s.process.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	first, _ := bufio.NewReader(log).ReadString('\n')
	match := listening.FindStringSubmatch(first)
	if match == nil {
		s.stop()
		return nil, errors.New("the server did not start: " + first)
	}
	s.url = match[1]
	go func() { _, _ = io.Copy(io.Discard, log) }()
	go s.watchMemory()
	return s, nil
}

func (s *server) stop() { _, _ = s.process.Process.Kill(), s.process.Wait() }

func (s *server) watchMemory() {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
		match := peakResident.FindSubmatch(status)
		if match == nil {
			return
		}
		kib, _ := strconv.ParseInt(string(match[1]), 10, 64)
		if s.peak.Store(kib * 1024 / 1e6); s.peak.Load() > *memoryCap {
			_ = s.process.Process.Kill()
		}
	}
}

// send returns the status of the response, or 0 if there is none.
func (s *server) send(ctx context.Context, r request) int {
	message, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+r.route, bytes.NewReader(r.body))
	if err != nil {
		return 0
	}
	response, err := http.DefaultClient.Do(message)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}

// timeSmall returns how long the small request takes.
func (s *server) timeSmall(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if status := s.send(ctx, small); status != http.StatusOK {
		return 0, fmt.Errorf("a small request got the status %d; the server's peak is %d MB", status, s.peak.Load())
	}
	return time.Since(began), nil
}
