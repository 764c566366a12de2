package nn

import (
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/tensor"
)

// Cache holds the keys and values of one sequence, for every attention layer that the sequence passes through. Its
// memory follows the tokens that it holds, and a layer with a sliding window keeps little more than the window.
//
// A cache belongs to one goroutine at a time, but its forks are independent.
type Cache struct {
	dtype    tensor.DType
	length   int
	layers   map[*SelfAttention]*tensor.KV
	memories map[*CrossAttention]projectedMemory
}

// projectedMemory holds a cross-attention layer's keys and values for one memory.
type projectedMemory struct {
	memory *tensor.Tensor
	kv     *tensor.KV
}

// NewCache returns an empty cache that stores tensor.F16, or tensor.F32 for twice the memory and exact results.
func NewCache(d tensor.DType) *Cache {
	if d != tensor.F16 && d != tensor.F32 {
		fail("NewCache", "a cache stores f16 or f32, not %v", d)
	}
	return &Cache{dtype: d, layers: map[*SelfAttention]*tensor.KV{}, memories: map[*CrossAttention]projectedMemory{}}
}

// Len returns the number of tokens seen, which is the position of the next.
func (c *Cache) Len() int { return c.length }

// Bytes returns the memory that the cache holds, counting what it shares with forks.
func (c *Cache) Bytes() int {
	total := 0
	for _, kv := range c.layers {
		total += kv.Bytes()
	}
	for _, s := range c.memories {
		total += s.kv.Bytes()
	}
	return total
}

// BytesAt returns the least memory that the cache would hold at the given length, judging by the self-attention
// layers whose tokens it holds now. For an empty cache that is 0.
func (c *Cache) BytesAt(length int) int {
	total := 0
	for layer, kv := range c.layers {
		if pages := round.DivUp(kv.Len()-kv.Oldest(), backend.PageTokens); pages > 0 {
			visible := length - layer.firstVisible(length-1)
			total += kv.Bytes() / pages * round.DivUp(visible, backend.PageTokens)
		}
	}
	return total
}

// Truncate goes back to the first n tokens, and returns the new length. That is 0 if a sliding window has already
// dropped tokens that the next one would see. Going back within the latest step always works.
func (c *Cache) Truncate(n int) int {
	n = max(0, min(n, c.length))
	for layer, kv := range c.layers {
		if kv.Oldest() > layer.firstVisible(n) {
			n = 0
		}
	}
	for _, kv := range c.layers {
		kv.Truncate(n)
	}
	c.length = n
	return n
}

// Reset empties the cache and hands its memory back at once, rather than at a later garbage collection.
func (c *Cache) Reset() {
	c.Truncate(0)
	for _, s := range c.memories {
		s.kv.Truncate(0)
	}
	clear(c.layers)
	clear(c.memories)
}

// Fork returns an independent copy. The two share the memory of their common tokens, so forking is cheap.
func (c *Cache) Fork() *Cache {
	fork := NewCache(c.dtype)
	fork.length = c.length
	for layer, kv := range c.layers {
		fork.layers[layer] = kv.Fork()
	}
	for layer, s := range c.memories {
		fork.memories[layer] = projectedMemory{s.memory, s.kv.Fork()}
	}
	return fork
}

// keysOf returns a layer's keys and values, ready to receive the token at the given position.
func (c *Cache) keysOf(layer *SelfAttention, position int) *tensor.KV {
	kv := c.layers[layer]
	if kv == nil {
		kv = tensor.NewKV(c.dtype)
		c.layers[layer] = kv
	}
	if kv.Len() != position {
		fail("SelfAttention", "the step starts at token %d, but the cache holds %d for this layer: "+
			"run each layer once a step, and keep a cache to one model", position, kv.Len())
	}
	kv.Forget(layer.firstVisible(position))
	return kv
}
