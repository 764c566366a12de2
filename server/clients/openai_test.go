package clients

import (
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

// respond returns a response. Of a streamed one, it checks that the events are in order and add up to it.
func respond(t *testing.T, url string, streamed bool, params responses.ResponseNewParams) responses.Response {
	t.Helper()
	client := openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("key"))
	if params.Model = "chat"; !streamed {
		return *must(client.Responses.New(t.Context(), params))
	}
	var last responses.ResponseStreamEventUnion
	texts, stream := map[string]string{}, client.Responses.NewStreaming(t.Context(), params)
	for number := int64(0); stream.Next(); number++ {
		if last = stream.Current(); last.SequenceNumber != number ||
			(number == 0) != (last.Type == "response.created") {
			t.Errorf("event %d is %s", number, last.RawJSON())
		}
		texts[last.ItemID] += last.Delta
	}
	for _, item := range must(last.Response, stream.Err()).Output {
		want := item.AsFunctionCall().Arguments
		if len(item.Content) > 0 {
			want = item.Content[0].Text
		} else if len(item.Summary) > 0 {
			want = item.Summary[0].Text
		}
		if texts[item.ID] != want {
			t.Errorf("the deltas make %q of %s", texts[item.ID], item.RawJSON())
		}
	}
	return last.Response
}

func question() responses.ResponseNewParams {
	input := responses.ResponseNewParamsInputUnion{OfString: openai.String("Is it warm?")}
	return responses.ResponseNewParams{Input: input}
}

func TestResponsesWithThoughts(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		url, model := serve(t, "key")
		params := question()
		model.Say(thinking + words)
		got := respond(t, url, streamed, params)
		if len(got.Output) != 2 || got.Output[0].AsReasoning().Content[0].Text != thoughts ||
			got.OutputText() != words ||
			got.Status != "completed" || got.Usage.OutputTokensDetails.ReasoningTokens == 0 {
			t.Errorf("got %s", got.RawJSON())
		}

		params.Reasoning = shared.ReasoningParam{Effort: "low", Summary: "auto"}
		model.Say(thinking + words)
		if got := respond(t, url, streamed, params); got.Output[0].AsReasoning().Summary[0].Text != thoughts {
			t.Errorf("as a summary: got %s", got.RawJSON())
		}
	})
}

func TestAResponseThatIsCutShort(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		url, model := serve(t, "key")
		params := question()
		params.MaxOutputTokens, params.TopLogprobs = openai.Int(2), openai.Int(3)
		model.Say("zzzz")
		got := respond(t, url, streamed, params)
		if scores := got.Output[0].Content[0].Logprobs; got.OutputText() != "zz" || got.Status != "incomplete" ||
			got.IncompleteDetails.Reason != "max_output_tokens" || len(scores) != 2 || len(scores[1].TopLogprobs) != 3 {
			t.Errorf("got %s", got.RawJSON())
		}
	})
}

func TestResponsesWithToolsAndSchemas(t *testing.T) {
	bothWays(t, func(t *testing.T, streamed bool) {
		url, model := serve(t, "key")
		params := question()
		params.Tools = []responses.ToolUnionParam{responses.ToolParamOfFunction("weather", schema, true)}
		model.Say(call)
		asked := respond(t, url, streamed, params).Output[0].AsFunctionCall()
		if asked.Name != "weather" || asked.Arguments != arguments || asked.CallID == "" {
			t.Fatalf("got %s", asked.RawJSON())
		}

		result := &responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(asked.CallID)}
		result.Output.OfString = openai.String("21 degrees")
		params.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
			responses.ResponseInputItemParamOfMessage("Is it warm?", "user"),
			{OfFunctionCall: new(asked.ToParam())}, {OfFunctionCallOutput: result},
		}}
		params.Text.Format = responses.ResponseFormatTextConfigParamOfJSONSchema("unit", schema)
		model.Say(`{"unit": "Kelvin"}`)
		expectUnit(t, respond(t, url, streamed, params).OutputText())
		expectResultRead(t, model)
	})
}
