package tensor

import (
	"sync"

	"github.com/wick/wick/internal/backend"
)

// Whatever an operation hands to a back end escapes to the heap. The lists are most of that, so they are reused.
var (
	spanLists    lists[backend.Span]
	productLists lists[backend.Product]
)

type lists[T any] struct{ pool sync.Pool }

// get returns an empty list.
func (l *lists[T]) get() *[]T {
	if list, ok := l.pool.Get().(*[]T); ok {
		return list
	}
	return new([]T)
}

func (l *lists[T]) put(list *[]T) {
	clear(*list)
	*list = (*list)[:0]
	l.pool.Put(list)
}
