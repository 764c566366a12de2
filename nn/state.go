package nn

import "reflect"

// State is what one layer remembers of one sequence: attention's keys and values, a convolution's last inputs, a
// recurrence's hidden vector. A [Cache] or a [StreamState] holds one for each layer, so the layer itself stays free
// of state. Its tensors must lie outside every scope.
//
// A State that can go back to an earlier token says so by being a [Rewinder]. Any other is restored from a snapshot.
type State interface {
	// Bytes returns the memory that the state takes whatever the length, and what each token adds to it.
	Bytes() (fixed, perToken int)
	// Fork returns an independent copy of the same type. Many goroutines may fork one state at once.
	Fork() State
	// Release hands back whatever the garbage collector would not. The state is not used afterwards.
	Release()
}

// A Rewinder is a [State] that can forget its latest tokens.
type Rewinder interface {
	State
	// Rewind keeps at most the first n tokens.
	Rewind(n int)
}

// StatesOf returns a layer's state for each sequence of the step, in order, as it was after the sequence's earlier
// tokens. The layer must bring each up to date with the step's tokens, and so calls StatesOf once a step.
//
// layer is the pointer by which caches know the layer. create returns the state before a first token. A sequence
// without a cache gets a new one, which is left to the garbage collector.
func StatesOf[S State](step *Step, layer any, create func() S) []S {
	step.check("StatesOf")
	checkPointer("StatesOf", layer)
	states := make([]S, len(step.sequences))
	for i, seq := range step.sequences {
		if seq.Cache == nil {
			states[i] = create()
		} else {
			states[i] = advance(step, i, "StatesOf", layer, create)
		}
	}
	return states
}

// advance returns a layer's state in the cache of sequence i, and counts the step's tokens as part of it.
func advance[S State](step *Step, i int, name string, layer any, create func() S) S {
	seq := step.sequences[i]
	slot := slotOf(seq.Cache, layer, create)
	if slot.length != step.starts[i] {
		fail(name, "the step starts at token %d, but the cache holds %d for this %T: "+
			"run each layer once a step, through one pointer, and keep a cache to one model", step.starts[i], slot.length, layer)
	}
	slot.length += seq.Tokens
	return stateAs[S](name, layer, slot.state)
}

func stateAs[S State](name string, layer any, state State) S {
	typed, ok := state.(S)
	if !ok {
		fail(name, "the state of this %T is a %T, not a %v: a pointer has one state, and Fork keeps its type",
			layer, state, reflect.TypeFor[S]())
	}
	return typed
}

// checkPointer refuses what could not tell two layers apart.
func checkPointer(name string, layer any) {
	v := reflect.ValueOf(layer)
	if v.Kind() != reflect.Pointer || v.IsNil() || v.Type().Elem().Size() == 0 {
		fail(name, "a layer is known by its address, and a %T has none of its own", layer)
	}
}
