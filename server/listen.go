package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// idleTimeout is longer than that of proxies and clients, so that they are the ones to close an idle connection.
const idleTimeout = 2 * time.Minute

// Serve answers on the listener until ctx is done. Then it drains: it reports that it is not ready, goes on for the
// drain delay, closes the listener, and waits for the requests in progress.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:        s,
		ReadTimeout:    s.config.ClientTimeout,
		WriteTimeout:   s.config.ClientTimeout, // A response renews it with each write.
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context {
			if isLoopback(listener.Addr()) {
				return context.Background()
			}
			return context.WithValue(context.Background(), publicKey{}, true)
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				connections.Done()
			}
		},
	}
	defer server.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}

	s.draining.Store(true)
	s.config.Log.Info("draining")
	time.Sleep(s.config.DrainDelay)
	// Shutdown would drop a request on a connection that has been accepted but not yet read from.
	listener.Close()
	<-stopped
	drained := make(chan struct{})
	go func() {
		connections.Wait()
		close(drained)
	}()
	deadline := time.After(s.config.DrainTimeout)
	for {
		server.SetKeepAlivesEnabled(false) // Each call closes the connections that are idle by now.
		select {
		case <-drained:
			return nil
		case <-deadline:
			return fmt.Errorf("requests were cut off after %v of draining", s.config.DrainTimeout)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
