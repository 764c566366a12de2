package openai

import (
	"container/list"
	"fmt"
	"sync"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// recentBytes bounds the items that a server remembers.
const recentBytes = 32 << 20

// recentItems are the latest items of output. Unless it is told that nothing is stored, Vercel's AI SDK sends only
// their ids back. As with a prefix of a prompt, a server may have forgotten one, and another replica never had it.
type recentItems struct {
	mu    sync.Mutex
	byID  map[string]*list.Element
	order list.List // of *item, the least recently used first
	bytes int
}

func (it *item) bytes() int {
	const overhead = 512
	n := overhead + len(it.Name) + len(it.Arguments)
	for _, p := range it.Content {
		n += len(p.Text)
	}
	return n
}

func (r *recentItems) add(id string, b *generate.Block) {
	it := &item{ID: id, Type: itemShapes[b.Kind].kind, CallID: b.ID, Name: b.Name}
	if b.Kind == generate.Call {
		it.Arguments = b.Text.String()
	} else {
		it.Content = []part{{Text: b.Text.String()}}
	}
	if b.Kind == generate.Words {
		it.Role = "assistant"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[string]*list.Element{}
	}
	r.byID[id] = r.order.PushBack(it)
	for r.bytes += it.bytes(); r.bytes > recentBytes; {
		oldest := r.order.Remove(r.order.Front()).(*item)
		delete(r.byID, oldest.ID)
		r.bytes -= oldest.bytes()
	}
}

// resolve replaces each reference by its item.
func (r *recentItems) resolve(input []item) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	total := 0
	for i := range input {
		if !input[i].isReference() {
			continue
		}
		element := r.byID[input[i].ID]
		if element == nil {
			return api.BadParam(fmt.Sprintf("input[%d]", i), "refers to an item that is not known; %s", sendItAll)
		}
		r.order.MoveToBack(element)
		input[i] = *element.Value.(*item)
		if total += input[i].bytes(); total > defaults.MaxBody {
			return api.BadParam("input", "refers to more than %d MiB of items; shorten it", defaults.MaxBody>>20)
		}
	}
	return nil
}
