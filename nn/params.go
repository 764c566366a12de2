package nn

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// Source serves named weights. Package loader's Weights is one.
type Source interface {
	// Names lists the weights.
	Names() []string
	// Tensor returns one of them on the given device.
	Tensor(name string, dev *device.Device) (*tensor.Tensor, error)
}

// Params addresses the weights of a [Source] under a path, such as "model.layers.3". A weight that is missing or
// misshapen does not stop the model from being built: [Load] reports them all together.
type Params struct {
	*loading
	prefix string
}

type loading struct {
	source   Source
	device   *device.Device
	names    []string // sorted
	loaded   map[string]*tensor.Tensor
	problems []error
}

// Load builds a model from the weights of a source, on a device. It returns what went wrong with any weight, or
// the *tensor.Error that build panics with.
func Load[Model any](source Source, dev *device.Device, build func(p Params) Model) (Model, error) {
	l := &loading{source: source, device: dev, names: slices.Sorted(slices.Values(source.Names())), loaded: map[string]*tensor.Tensor{}}
	var model, none Model
	err := tensor.Try(func() { model = build(Params{loading: l}) })
	if len(l.problems) > 0 { // A panic is then only their consequence.
		return none, problemList(slices.CompactFunc(l.problems, errors.Is)) // One error may be that of every weight.
	}
	if err != nil {
		return none, err
	}
	return model, nil
}

// Sub returns the weights under a name, which may itself have dots.
func (p Params) Sub(name string) Params { return Params{p.loading, p.prefix + name + "."} }

// Index returns the weights of an element of a list, such as a layer.
func (p Params) Index(i int) Params { return p.Sub(strconv.Itoa(i)) }

// Device returns the device that the weights go to, which makes Params a tensor.Place.
func (p Params) Device() *device.Device { return p.device }

// Has reports whether there is a weight of this name, or any under it.
func (p Params) Has(name string) bool {
	if _, found := slices.BinarySearch(p.names, p.prefix+name); found {
		return true
	}
	under := p.prefix + name + "."
	next, _ := slices.BinarySearch(p.names, under)
	return next < len(p.names) && strings.HasPrefix(p.names[next], under)
}

// Get returns the weight of this name, which must have the given shape. Asking twice gives the same tensor.
func (p Params) Get(name string, shape ...int) *tensor.Tensor {
	name = p.prefix + name
	t, err := p.fetch(name)
	if err == nil && !slices.Equal(t.Shape(), shape) {
		err = fmt.Errorf("weight %s has shape %v, not %v", name, t.Shape(), shape)
	}
	if err == nil {
		return t
	}
	// A wrong config can ask for any number of weights, of any size.
	const maxProblems = 64
	if p.problems = append(p.problems, err); len(p.problems) >= maxProblems {
		fail("Load", "too many weights are wrong")
	}
	return placeholder(p.device, shape)
}

func (l *loading) fetch(name string) (*tensor.Tensor, error) {
	if t := l.loaded[name]; t != nil {
		return t, nil
	}
	if _, found := slices.BinarySearch(l.names, name); !found {
		if near := nearMatches(name, l.names); len(near) > 0 {
			return nil, fmt.Errorf("weight %s is missing (near matches: %s)", name, strings.Join(near, ", "))
		}
		return nil, fmt.Errorf("weight %s is missing", name)
	}
	t, err := l.source.Tensor(name, l.device)
	if err != nil {
		return nil, err
	}
	l.loaded[name] = t
	return t, nil
}

// placeholder stands in for a weight that could not be loaded, without taking its memory.
func placeholder(dev *device.Device, shape []int) *tensor.Tensor {
	return tensor.FromSlice(dev, []float32{0}).Reshape().Expand(shape...)
}
