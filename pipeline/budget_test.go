package pipeline_test

import (
	"errors"
	"testing"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
)

func TestAPromptThatCanNeverFitIsRefusedAtOnce(t *testing.T) {
	const page, pages = 64, 20
	for name, fits := range map[string]bool{"tiny-llama": false, "tiny-gemma3": false, "tiny-mistral": true} { // All of Mistral's layers slide.
		alone, _ := openSpy(t, name)
		succeed(complete(t, alone, []int{17}, 1))
		g, model := openSpy(t, name, pipeline.CacheBudget(pages*alone.Stats().CacheBytes))
		computed := 0
		model.watch(func(sequences []nn.Sequence) { computed += sequences[0].Tokens })
		for _, most := range []int{page, 0} { // The first step shows what a page costs.
			computed = 0
			_, err := complete(t, g, randomIDs(most, 3*pages*page), 1)
			if fits && err != nil || !fits && (!errors.Is(err, pipeline.ErrCacheBudget) || computed > most) {
				t.Errorf("%s: got %v after computing %d tokens", name, err, computed)
			}
		}
		if _, err := complete(t, g, randomIDs(1, pages*page), 1); err != nil {
			t.Errorf("%s: a prompt that just fits got %v", name, err)
		}
	}
}
