package pipeline_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Agreement with sentence-transformers and transformers is tested in tests/encoders_test.go.

const tinyBERT = "../weights/tiny-bert"

func openEmbedder(t *testing.T, name string, opts ...pipeline.Option) *pipeline.Embedder {
	e := succeed(pipeline.OpenEmbedder(t.Context(), name, opts...))
	t.Cleanup(func() { e.Close() })
	return e
}

func vectorOf(t *testing.T, e *pipeline.Embedder, text string, opts ...pipeline.EmbedOption) []float32 {
	return succeed(e.Embed(t.Context(), []string{text}, opts...))[0].Vector
}

func sameVector(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-5 })
}

// editedBERT returns a copy of tiny-bert with one replacement made in one file.
func editedBERT(t *testing.T, file, old, replacement string) string {
	dir := t.TempDir()
	succeed(0, os.CopyFS(dir, os.DirFS(tinyBERT)))
	data, _ := os.ReadFile(filepath.Join(dir, file)) // A new file starts empty.
	text := string(data)
	succeed(0, os.WriteFile(filepath.Join(dir, file), []byte(strings.Replace(text, old, replacement, 1)), 0o600))
	return dir
}

func TestConcurrentEmbeddingsEqualLoneOnes(t *testing.T) {
	e := openEmbedder(t, tinyBERT)
	var texts []string
	var want [][]float32
	for i := range 60 { // more than one pass
		texts = append(texts, strings.Repeat("the fox ", i))
		want = append(want, vectorOf(t, e, texts[i]))
	}
	var group sync.WaitGroup
	for first := range 60 {
		group.Go(func() {
			for i, got := range succeed(e.Embed(t.Context(), texts[first:])) {
				if !sameVector(got.Vector, want[first+i]) {
					t.Errorf("text %d differs in the batch from %d", first+i, first)
				}
			}
		})
	}
	group.Wait()
}

func TestEmbedOptions(t *testing.T) {
	e := openEmbedder(t, tinyBERT)
	whole, short := vectorOf(t, e, "the fox"), vectorOf(t, e, "the fox", pipeline.Dimensions(2))
	length := float32(math.Hypot(float64(whole[0]), float64(whole[1])))
	if !sameVector(short, []float32{whole[0] / length, whole[1] / length}) {
		t.Errorf("two dimensions of %v are %v", whole, short)
	}
	if !sameVector(vectorOf(t, e, "fox", pipeline.Prompt("the ")), whole) {
		t.Error("a prefix differs from writing it out")
	}
	if got := succeed(e.EmbedIDs(t.Context(), [][]int{e.Tokenizer().Encode("the fox")})); !sameVector(got[0].Vector, whole) {
		t.Error("ids differ from their text")
	}
	cut := openEmbedder(t, tinyBERT, pipeline.MaxLength(len(e.Tokenizer().Encode("the fox"))))
	if got := succeed(cut.Embed(t.Context(), []string{"the fox , ,"}))[0]; !sameVector(got.Vector, whole) || got.Dropped != 2 {
		t.Errorf("a cut text gives %+v", got)
	}
	first := vectorOf(t, openEmbedder(t, tinyBERT, pipeline.Pool(pipeline.PoolFirst)), "the fox")
	for _, setting := range []string{`"pooling_mode_cls_token": true`, `"pooling_mode": "cls"`} {
		dir := editedBERT(t, "1_Pooling/config.json", `"pooling_mode_mean_tokens": true`, setting)
		if got := vectorOf(t, openEmbedder(t, dir), "the fox"); !sameVector(got, first) || sameVector(got, whole) {
			t.Errorf("%s is not first-token pooling", setting)
		}
	}
}

func TestAModelThatForbidsCuttingRefusesALongText(t *testing.T) {
	const uncut = `{"processing_kwargs": {"text": {"truncation": false}},`
	e := openEmbedder(t, editedBERT(t, "sentence_bert_config.json", "{", uncut))
	if got := succeed(e.Embed(t.Context(), []string{strings.Repeat("a ", 60)}))[0]; got.Tokens != 62 {
		t.Errorf("a text within the model's positions gives %+v", got.Length)
	}
	if _, err := e.Embed(t.Context(), []string{strings.Repeat("a ", 1<<20)}); !errors.Is(err, pipeline.ErrTooLong) {
		t.Errorf("a longer one gives %v", err)
	}
}

func TestAHugeTextIsNotWhollyTokenised(t *testing.T) {
	const words = 8 << 20
	e, text := openEmbedder(t, tinyBERT), strings.Repeat("a ", words)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := succeed(e.Embed(t.Context(), []string{text}))[0]
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > words || math.Abs(float64(got.Dropped)/words-1) > 0.01 {
		t.Errorf("%d bytes were allocated for %+v", used, got.Length)
	}
}

func TestEncoderInputErrors(t *testing.T) {
	ctx, e, texts := t.Context(), openEmbedder(t, tinyBERT), []string{"a"}
	failure := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"index 1 is not UTF-8":   failure(e.Embed(ctx, []string{"a", "\xff"})),
		`no prompt named "q"`:    failure(e.Embed(ctx, texts, pipeline.PromptName("q"))),
		"the model's 32, not 33": failure(e.Embed(ctx, texts, pipeline.Dimensions(33))),
		"has no tokens":          failure(e.EmbedIDs(ctx, [][]int{{}})),
		"token id -1":            failure(e.EmbedIDs(ctx, [][]int{{-1}})),
		"49 tokens":              failure(e.EmbedIDs(ctx, [][]int{make([]int, 49)})),
		"model's 66, not 67":     failure(pipeline.OpenEmbedder(ctx, tinyBERT, pipeline.MaxLength(67))),
		"between 3 and":          failure(pipeline.OpenEmbedder(ctx, tinyBERT, pipeline.MaxLength(2))),
		"has 3 labels":           failure(pipeline.OpenReranker(ctx, "../weights/tiny-roberta")),
	} {
		if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want invalid input with %q", err, want)
		}
	}
	if got, err := e.Embed(ctx, nil); len(got) != 0 || err != nil {
		t.Errorf("no texts: %v, %v", got, err)
	}
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := e.Embed(canceled, texts); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	succeed(0, e.Close())
	if _, err := e.Embed(ctx, texts); !errors.Is(err, pipeline.ErrClosed) {
		t.Errorf("closed: %v", err)
	}
}

func TestUnsupportedEncodersAreRefusedByName(t *testing.T) {
	for want, dir := range map[string]string{
		"llama":             "../weights/tiny-llama",
		"LSTM":              editedBERT(t, "modules.json", "models.Normalize", "models.LSTM"),
		"median":            editedBERT(t, "1_Pooling/config.json", "{", `{"pooling_mode": "median",`),
		"2_Pooling":         editedBERT(t, "modules.json", "1_Pooling", "2_Pooling"),
		"relative_key":      editedBERT(t, "config.json", "{", `{"position_embedding_type": "relative_key",`),
		"is_decoder":        editedBERT(t, "config.json", `"is_decoder": false`, `"is_decoder": true`),
		"number of heads":   editedBERT(t, "config.json", `"num_attention_heads": 4`, `"num_attention_heads": 5`),
		"encoder.layer.2.":  editedBERT(t, "config.json", `"num_hidden_layers": 2`, `"num_hidden_layers": 3`),
		"my.Activation":     editedBERT(t, "modules.json", "sentence_transformers.models.Normalize", "my.Activation"),
		"SparseEncoder":     editedBERT(t, "config_sentence_transformers.json", "", `{"model_type": "SparseEncoder"}`),
		"truncate_dim":      editedBERT(t, "config_sentence_transformers.json", "", `{"truncate_dim": 0}`),
		"fill-mask":         editedBERT(t, "sentence_bert_config.json", "{", `{"transformer_task": "fill-mask",`),
		"variant":           editedBERT(t, "sentence_bert_config.json", "{", `{"model_args": {"variant": "fp16"},`),
		"bert_config.json:": editedBERT(t, "sentence_bert_config.json", "48", `"long"`),
	} {
		if _, err := pipeline.OpenEmbedder(t.Context(), dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := pipeline.OpenClassifier(t.Context(), tinyBERT); err == nil || !strings.Contains(err.Error(), "BertModel has no") {
		t.Errorf("a model without a head: %v", err)
	}
}

// idEncoder is a user's own model, which makes each token's vector of its id.
type idEncoder func(ids *tensor.Tensor) *tensor.Tensor

func (f idEncoder) Forward(ids, _ *tensor.Tensor, _ *nn.Step) *tensor.Tensor {
	return f(ids.To(tensor.F32).Unsqueeze(1))
}

func (idEncoder) Info() models.EncoderInfo { return models.EncoderInfo{VocabSize: 4, ContextLength: 8} }

// idClassifier scores a sequence by the sum of its ids.
type idClassifier models.Scoring

func (idClassifier) Forward(ids, _ *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	var sums []*tensor.Tensor
	for _, sequence := range step.Sequences() {
		sums = append(sums, ids.Narrow(0, 0, sequence.Tokens).Sum().To(tensor.F32))
		ids = ids.Slice(0, sequence.Tokens, math.MaxInt, 1)
	}
	return tensor.Stack(0, sums...).Unsqueeze(1)
}

func (c idClassifier) Info() models.ClassifierInfo {
	return models.ClassifierInfo{EncoderInfo: idEncoder(nil).Info(), Labels: []string{"sum"}, Scoring: models.Scoring(c)}
}

func digitTokenizer() *tokenizer.Tokenizer {
	return succeed(tokenizer.New(tokenizer.Vocabulary{Algorithm: tokenizer.WordPiece, Tokens: []string{"[UNK]", "1", "2", "3"}}))
}

func TestOwnEncoders(t *testing.T) {
	ctx, tok, dev := t.Context(), digitTokenizer(), device.CPU()
	e := succeed(pipeline.NewEmbedder(idEncoder(tensor.Identity.Forward), tok, dev, pipeline.Pool(pipeline.PoolMean, pipeline.PoolMax)))
	if got := vectorOf(t, e, "1 3 2 2"); !sameVector(got, []float32{2, 3}) {
		t.Errorf("embedding: %v", got)
	}
	if got := vectorOf(t, e, "3", pipeline.Normalize()); !sameVector(got, []float32{math.Sqrt2 / 2, math.Sqrt2 / 2}) {
		t.Errorf("normalised: %v", got)
	}
	r := succeed(pipeline.NewReranker(idClassifier(models.ScoreRaw), tok, dev))
	want := []pipeline.Match{{Index: 1, Score: 6, Length: pipeline.Length{Tokens: 3}}, {Score: 2, Length: pipeline.Length{Tokens: 2}}}
	if got := succeed(r.Rerank(ctx, "1", []string{"1", "2 3"})); !slices.Equal(got, want) {
		t.Errorf("reranking: %v", got)
	}
	if got := succeed(r.Rerank(ctx, "1", []string{"1", "2 3"}, pipeline.TopN(1))); !slices.Equal(got, want[:1]) {
		t.Errorf("the top one: %v", got)
	}
	if _, err := r.Rerank(ctx, "1", []string{"1"}, pipeline.TopN(-1)); !errors.Is(err, pipeline.ErrInvalidInput) {
		t.Errorf("a negative number of results: %v", err)
	}
	c := succeed(pipeline.NewClassifier(idClassifier(models.ScoreSigmoid), tok, dev))
	if got := succeed(c.Classify(ctx, []string{"x"}))[0]; got.Label != (pipeline.Label{Name: "sum", Score: 0.5}) {
		t.Errorf("classifying: %v", got)
	}
}

func TestFaultsOfAnEncoderAreErrors(t *testing.T) {
	for want, model := range map[string]idEncoder{
		"not finite": func(x *tensor.Tensor) *tensor.Tensor { return x.DivScalar(0) },
		"Reshape":    func(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(7) },
		"oops":       func(*tensor.Tensor) *tensor.Tensor { panic("oops") },
	} {
		e := succeed(pipeline.NewEmbedder(model, digitTokenizer(), device.CPU()))
		if _, err := e.Embed(t.Context(), []string{"1"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEmbedderQueueLimit(t *testing.T) {
	var e *pipeline.Embedder
	var second error
	e = succeed(pipeline.NewEmbedder(idEncoder(func(x *tensor.Tensor) *tensor.Tensor {
		_, second = e.Embed(t.Context(), []string{"2"})
		return x
	}), digitTokenizer(), device.CPU(), pipeline.MaxBatch(1), pipeline.QueueLimit(0)))
	if vectorOf(t, e, "1"); !errors.Is(second, pipeline.ErrBusy) {
		t.Errorf("a second call at once: %v", second)
	}
}
