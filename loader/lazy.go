package loader

import "sync"

// lazy holds a value that is made when first needed. A failure is not kept, so the next call tries again.
type lazy[T any] struct {
	mu    sync.Mutex
	value T
	made  bool
}

func (l *lazy[T]) get(build func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made {
		value, err := build()
		if err != nil {
			return l.value, err
		}
		l.value, l.made = value, true
	}
	return l.value, nil
}
