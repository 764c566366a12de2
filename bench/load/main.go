// Command load checks that costly requests neither end a server nor hold up a small request.
//
// For each kind of costly request it starts a server, times a small request alone, and times it again and again
// beside many of the costly one, until those end or their clients hang up. It reads the server's memory from /proc,
// so it needs Linux, and its times mean something only on an idle machine.
//
//	go build -o infer ./cmd/infer && go run ./bench/load
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	infer     = flag.String("infer", "./infer", "the command to serve with")
	model     = flag.String("model", "weights/tiny-llama", "the model to serve")
	only      = flag.String("only", "", "run the cases whose names contain this")
	clients   = flag.Int("clients", 64, "costly requests at once")
	patience  = flag.Duration("patience", 10*time.Second, "after which their clients hang up")
	memoryCap = flag.Int64("memory", 1000, "the server's cap, in MB")
	slowdown  = flag.Float64("slowdown", 10, "how many times its usual time the small request's median may be")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	file, err := os.CreateTemp("", "*.jinja")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(template); err != nil {
		return err
	}
	failures := file.Close()
	fmt.Printf("%-15s %8s %9s %10s %9s  %s\n",
		"case", "peak MB", "alone ms", "median ms", "worst ms", "statuses (0: hung up)")
	for _, costly := range costlyRequests() {
		if !strings.Contains(costly.name, *only) {
			continue
		}
		if err := check(ctx, costly, file.Name()); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", costly.name, err))
		}
	}
	return failures
}

func check(ctx context.Context, costly request, templateFile string) error {
	s, err := startServer(ctx, templateFile)
	if err != nil {
		return err
	}
	defer s.stop()
	alone := make([]time.Duration, 15)
	for i := range alone {
		if alone[i], err = s.timeSmall(ctx); err != nil {
			return err
		}
	}

	ended := make(chan map[int]int, 1)
	go func() { ended <- sendAll(ctx, s, costly) }()
	var beside []time.Duration
	for len(beside) == 0 || len(ended) == 0 {
		took, err := s.timeSmall(ctx)
		if err != nil {
			return err
		}
		beside = append(beside, took)
	}
	statuses, usual, loaded := <-ended, median(alone), median(beside)
	fmt.Printf("%-15s %8d %9.1f %10.1f %9.1f  %v\n",
		costly.name, s.peak.Load(), usual, loaded, slices.Max(beside).Seconds()*1000, statuses)
	switch {
	case s.peak.Load() == 0:
		return errors.New("the server's memory could not be read")
	case statuses[http.StatusInternalServerError] > 0:
		return errors.New("some requests got a 500")
	case loaded > *slowdown*usual:
		return fmt.Errorf("the small request took %.1f times its usual time", loaded/usual)
	}
	_, err = s.timeSmall(ctx)
	return err
}

// sendAll sends the request from every client at once, and counts the statuses.
func sendAll(ctx context.Context, s *server, r request) map[int]int {
	ctx, hangUp := context.WithTimeout(ctx, *patience)
	defer hangUp()
	statuses := make([]int, *clients)
	var wg sync.WaitGroup
	for i := range statuses {
		wg.Go(func() { statuses[i] = s.send(ctx, r) })
	}
	wg.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
