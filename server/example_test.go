package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

// A program serves a model under /ai, beside routes of its own.
func Example() {
	embedder, err := pipeline.OpenEmbedder(context.Background(), "../weights/tiny-bert")
	if err != nil {
		log.Fatal(err)
	}
	defer embedder.Close()
	models := server.New(server.Config{Log: slog.New(slog.DiscardHandler)})
	if err := models.Ready(server.Model{Name: "search", Task: embedder}); err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/ai/", http.StripPrefix("/ai", models))

	// In place of http.ListenAndServe and a client:
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest("POST", "/ai/v1/embeddings", strings.NewReader(`{"input": "a fox"}`)))
	var reply struct {
		Model string
		Data  []struct{ Embedding []float32 }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		log.Panic(err)
	}
	fmt.Println(reply.Model, len(reply.Data[0].Embedding))
	// Output: search 32
}
