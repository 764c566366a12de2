package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/wick/wick/pipeline"
)

// Even a model with random weights keeps to the schema.
func ExampleJSONSchema() {
	ctx := context.Background()
	g, err := pipeline.OpenGenerator(ctx, "../weights/tiny-llama")
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	schema := []byte(`{"type": "array", "items": {"type": "boolean"}, "minItems": 3, "maxItems": 3}`)
	messages := []pipeline.Message{{Role: "user", Content: "Toss three coins."}}
	answer, err := pipeline.Collect(g.Chat(ctx, messages, pipeline.JSONSchema(schema)))
	if err != nil {
		log.Fatal(err)
	}
	var heads []bool
	err = json.Unmarshal([]byte(answer.Text), &heads)
	fmt.Println(len(heads), err)
	// Output: 3 <nil>
}

func ExampleTools() {
	ctx := context.Background()
	g, err := pipeline.OpenGenerator(ctx, "../weights/tiny-llama")
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	lamp := pipeline.Tool{
		Name:        "set_lamp",
		Description: "Switch the lamp on or off",
		Parameters:  []byte(`{"type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"]}`),
	}
	messages := []pipeline.Message{{Role: "user", Content: "It is getting dark."}}
	answer, err := pipeline.Collect(g.Chat(ctx, messages, pipeline.Tools(lamp), pipeline.CallTool("set_lamp")))
	if err != nil {
		log.Fatal(err)
	}
	for _, call := range answer.ToolCalls {
		fmt.Println(call.Name, json.Valid(call.Arguments))
	}
	// Output: set_lamp true
}
