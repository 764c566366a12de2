// Chat is an HTTP service that streams a model's answers as server-sent events, to many clients at once.
//
//	go run ./examples/chat
//	curl -N 127.0.0.1:8080/chat --json '{"messages": [{"role": "user", "content": "Why is the sky blue?"}]}'
//
// A request may also give max_tokens and temperature. The answer is a run of "text" events and then a "done" or an
// "error", each with a JSON object as its data. Ctrl-C gives the answers in progress five seconds to finish.
//
// For OpenAI's API, use infer serve.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/wick/wick/pipeline"
)

func main() {
	log.SetFlags(0)
	model := flag.String("model", "HuggingFaceTB/SmolLM2-135M-Instruct", "a hub name, folder or GGUF file")
	port := flag.Int("port", 8080, "the port on 127.0.0.1; 0 takes a free one")
	flag.Parse()
	if err := run(*model, *port); err != nil {
		log.Fatal(err)
	}
}

func run(model string, port int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the program at once.

	g, err := pipeline.OpenGenerator(ctx, model, pipeline.QueueLimit(64), pipeline.Defaults(pipeline.MaxTokens(512)))
	if err != nil {
		return err
	}
	defer g.Close()
	// The model's threads spin between operations, so the handlers need one more.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), g.Device().Threads()+1))

	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	log.Printf("listening on http://%s/chat", listener.Addr())
	return serve(ctx, listener, g, 5*time.Second)
}

// serve answers requests until ctx is done. Those in progress then have the grace period to finish.
func serve(ctx context.Context, listener net.Listener, g *pipeline.Generator, grace time.Duration) error {
	server := &http.Server{Handler: handler(g), ReadTimeout: time.Minute}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	// Closing the generator ends each remaining stream with an error event, which takes a moment to send.
	cutShort := time.AfterFunc(grace, func() { _ = g.Close() })
	defer cutShort.Stop()
	deadline, cancel := context.WithTimeout(context.Background(), grace+2*time.Second)
	defer cancel()
	if err := server.Shutdown(deadline); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil // Whoever is left has stalled, and is cut off.
}
