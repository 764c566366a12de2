package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sync"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/pipeline/internal/thought"
	"github.com/wick/wick/pipeline/internal/toolcall"
	"github.com/wick/wick/tokenizer"
)

// Message is one turn of a conversation.
type Message = tokenizer.Message

// Generator writes text with a language model.
//
// Requests from many goroutines share the model's steps, which is much faster than taking turns, and a request
// skips whatever start of its prompt a recent one has computed. Neither changes an answer beyond rounding.
type Generator struct {
	*resources
	model     models.LanguageModel
	info      models.LanguageInfo
	scheduler *schedule.Scheduler
	tokenizer *tokenizer.Tokenizer
	defaults  generationConfig
	sight     *sight

	vocabulary func() *grammar.Vocabulary // indexed when a request first needs a mask
	grammars   grammar.Pool

	template    *tokenizer.ChatTemplate
	templateErr error // why there is none, which matters only to Chat

	// What the template says, worked out when a request first needs it.
	toolAdapter    func() *toolcall.Adapter
	mentionedStyle func() *thought.Style // or nil
}

// OpenGenerator opens a language model by its hub name, folder or file, downloading what it needs.
func OpenGenerator(ctx context.Context, name string, opts ...Option) (*Generator, error) {
	return open(ctx, name, opts, func(r *resources) (*Generator, error) {
		g := &Generator{resources: r}
		model, err := languageModels.load(ctx, r, g.loadText)
		if err != nil {
			return nil, err
		}
		return g.start(model)
	})
}

func (g *Generator) loadText(ctx context.Context) (err error) {
	checkpoint := g.checkpoint
	if g.tokenizer, err = checkpoint.Tokenizer(ctx); err != nil {
		return err
	}
	if g.defaults, err = g.generationConfig(ctx); err != nil {
		return err
	}
	if g.options.projector != "" { // A wrong name should not wait for the first image.
		if err := g.CheckVision(ctx); err != nil {
			return err
		}
	}
	if source := g.options.chatTemplate; source != "" {
		g.template, err = checkpoint.ParseChatTemplate(ctx, source)
		return err
	}
	if g.template, g.templateErr = checkpoint.ChatTemplate(ctx); errors.Is(g.templateErr, fs.ErrNotExist) {
		g.templateErr = ErrNoChatTemplate
	}
	return nil
}

// NewGenerator returns a generator for a model that you have built, whose weights are on dev. Give it the model's
// [StopIDs] as [Defaults] and, for Chat, a [ChatTemplate]; names such as bos_token are empty there unless
// [TemplateVariables] gives them. If the model's checkpoint holds these settings, [OpenGenerator] with an
// [Architecture] finds them all.
func NewGenerator(model models.LanguageModel, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Generator, error) {
	r, err := own(dev, opts)
	if err != nil {
		return nil, err
	}
	if model == nil || tok == nil {
		return nil, invalid("a generator needs a model and a tokenizer")
	}
	g := &Generator{resources: r, tokenizer: tok, templateErr: ErrNoChatTemplate}
	if source := r.options.chatTemplate; source != "" {
		if g.template, g.templateErr = tokenizer.ParseChatTemplate(source, nil); g.templateErr != nil {
			return nil, g.templateErr
		}
	}
	return g.start(model)
}

func (g *Generator) start(model models.LanguageModel) (*Generator, error) {
	if g.info = model.Info(); g.info.VocabSize < 1 || g.info.ContextLength < 1 {
		return nil, fmt.Errorf("the model's vocabulary and context must not be empty: %+v", g.info)
	}
	g.vocabulary = sync.OnceValue(g.indexVocabulary)
	g.toolAdapter = sync.OnceValue(func() *toolcall.Adapter { return toolcall.Adapt(g.template) })
	g.mentionedStyle = sync.OnceValue(g.detectStyle)
	config := g.options.Config
	config.Precision = g.options.generationPrecision()
	var err error
	if config.Drafter, err = g.drafter(); err != nil {
		return nil, err
	}
	g.sight = newSight(g.resources, g.info.SpanWidth)
	g.model, g.scheduler = model, schedule.New(model, g.device, config)
	g.life.Defer(func() error { g.scheduler.Close(); return nil })
	return g, nil
}

// Info describes the model.
func (g *Generator) Info() models.LanguageInfo { return g.info }

// Tokenizer returns the model's tokenizer.
func (g *Generator) Tokenizer() *tokenizer.Tokenizer { return g.tokenizer }

// Stats says how busy a [Generator] is.
type Stats struct {
	Running    int // answers being computed
	Waiting    int // answers waiting their turn
	CacheBytes int // what counts against the [CacheBudget]
}

// Stats returns how busy the generator was at its latest step.
func (g *Generator) Stats() Stats { return Stats(g.scheduler.Stats()) }

// Chat yields the assistant's answer to a conversation, a piece for each token. The last piece has a Finish; an
// error ends the sequence instead. Nothing happens until the loop starts, and leaving the loop stops the work.
func (g *Generator) Chat(ctx context.Context, messages []Message, opts ...GenerateOption) iter.Seq2[Piece, error] {
	return g.Answers(ctx, []Input{ChatInput(messages)}, 1, opts...)
}

// Generate yields the continuation of a text, without any chat template, as [Generator.Chat] yields an answer.
func (g *Generator) Generate(ctx context.Context, prompt string, opts ...GenerateOption) iter.Seq2[Piece, error] {
	return g.Answers(ctx, []Input{TextInput(prompt)}, 1, opts...)
}

// GenerateIDs is [Generator.Generate] for a prompt that is already encoded.
func (g *Generator) GenerateIDs(ctx context.Context, prompt []int, opts ...GenerateOption) iter.Seq2[Piece, error] {
	return g.Answers(ctx, []Input{IDInput(prompt)}, 1, opts...)
}
