package pickle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/internal/dtype"
)

const maxRank = 32

// A global is the name of a Python class or function. It is only ever compared.
type global string

// A storage is a run of bytes that tensors view.
type storage struct {
	dtype dtype.DType
	count int    // of elements
	data  []byte // nil until it is found in the file
}

// A view is a tensor. Its offset and strides count elements.
type view struct {
	storage        *storage
	dtype          dtype.DType
	offset         int
	shape, strides []int
}

// dtypes has the names of storage classes, and those of the element types that go with an untyped storage.
var dtypes = map[global]dtype.DType{
	"torch.BoolStorage": dtype.Bool, "torch.ByteStorage": dtype.U8, "torch.CharStorage": dtype.I8,
	"torch.ShortStorage": dtype.I16, "torch.IntStorage": dtype.I32, "torch.LongStorage": dtype.I64,
	"torch.HalfStorage": dtype.F16, "torch.BFloat16Storage": dtype.BF16,
	"torch.FloatStorage": dtype.F32, "torch.DoubleStorage": dtype.F64,
	"torch.storage.UntypedStorage": dtype.U8,
	"torch.uint16":                 dtype.U16, "torch.uint32": dtype.U32, "torch.uint64": dtype.U64,
}

const (
	orderedDict        global = "collections.OrderedDict"
	tensorClass        global = "torch.Tensor"
	tensorV1           global = "torch._utils._rebuild_tensor"
	tensorV2           global = "torch._utils._rebuild_tensor_v2"
	tensorV3           global = "torch._utils._rebuild_tensor_v3"
	tensorWithState    global = "torch._tensor._rebuild_from_type_v2"
	parameter          global = "torch._utils._rebuild_parameter"
	parameterWithState global = "torch._utils._rebuild_parameter_with_state"
)

var constructors = []global{
	orderedDict, tensorClass, tensorV1, tensorV2, tensorV3, tensorWithState, parameter, parameterWithState,
}

func (m *machine) global(module, name string) global {
	g := global(module + "." + name)
	_, isType := dtypes[g]
	switch {
	case isType || slices.Contains(constructors, g):
	case module == "torch" && (strings.HasPrefix(name, "float") || strings.HasSuffix(name, "Storage")):
		m.fail(fmt.Errorf("tensors of type %.60q are not supported; use a bf16, f16 or f32 release of the model", name))
	default:
		m.fail(fmt.Errorf("the pickle names %.100q, and Wick reads only tensors and runs nothing; %s", g, resaveAdvice))
	}
	return g
}

// call returns what Python would get from a constructor.
func (m *machine) call(function global, args tuple) any {
	switch {
	case function == orderedDict && len(args) == 0:
		return &dict{}
	case function == orderedDict && len(args) == 1:
		return m.dictOfPairs(as[*list](m, args[0]))
	case (function == parameter || function == parameterWithState) && len(args) > 0:
		return as[*view](m, args[0])
	case function == tensorWithState && len(args) == 4:
		return m.tensor(as[global](m, args[0]), as[tuple](m, args[2]))
	}
	return m.tensor(function, args)
}

// dictOfPairs makes an OrderedDict as Python 2 saved it.
func (m *machine) dictOfPairs(pairs *list) *dict {
	d := &dict{}
	for i := 0; m.err == nil && i < len(pairs.items); i++ {
		m.spend(1)
		if pair := as[*list](m, pairs.items[i]); pair != nil && len(pair.items) == 2 {
			d.items = append(d.items, pair.items...)
		}
	}
	return d
}

// tensor takes a storage, an offset, a shape and strides; from version 2, two arguments that concern gradients; in
// version 3, an element type; and perhaps a dict of flags.
func (m *machine) tensor(function global, args tuple) *view {
	required := map[global]int{tensorV1: 4, tensorV2: 6, tensorV3: 7}[function]
	if required == 0 || len(args) < required {
		m.fail(damaged("the pickle calls %s with %d arguments", function, len(args)))
		return nil
	}
	v := &view{storage: as[*storage](m, args[0]), offset: as[int](m, args[1])}
	v.shape, v.strides = m.dimensions(args[2]), m.dimensions(args[3])
	if m.err != nil {
		return nil
	}
	if v.dtype = v.storage.dtype; function == tensorV3 {
		v.dtype = m.dtype(args[6])
	}
	if flags, ok := args[len(args)-1].(*dict); ok && len(args) > required && len(flags.items) > 0 {
		m.fail(fmt.Errorf("a tensor is a negated or conjugated view; %s", resaveAdvice))
	}
	return v
}

func (m *machine) dimensions(value any) (numbers []int) {
	items := as[tuple](m, value)
	if m.spend(len(items)); len(items) > maxRank {
		m.fail(damaged("a tensor has %d dimensions", len(items)))
		return nil
	}
	for _, item := range items {
		numbers = append(numbers, as[int](m, item))
	}
	return numbers
}

func (m *machine) dtype(value any) dtype.DType {
	d, ok := dtypes[as[global](m, value)]
	if !ok {
		m.fail(damaged("a tensor has no element type"))
	}
	return d
}

// storage resolves a persistent id: "storage", a class, a key, a device, a count and, in the legacy format, None.
func (m *machine) storage(id tuple) *storage {
	if len(id) < 5 || id[0] != "storage" || len(id) > 5 && id[5] != nil {
		m.fail(fmt.Errorf("the pickle refers to something other than a whole storage; %s", resaveAdvice))
		return nil
	}
	key := as[string](m, id[2])
	if m.storages[key] == nil {
		m.storages[key] = &storage{dtype: m.dtype(id[1]), count: as[int](m, id[4])}
	}
	return m.storages[key]
}
