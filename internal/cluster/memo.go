package cluster

import (
	"context"
	"sync"
)

// turn is a lock to hold during a request. Unlike a mutex, it keeps nobody past their own deadline.
// The zero value is free.
type turn struct {
	once  sync.Once
	taken chan struct{}
}

func (t *turn) take(ctx context.Context) error {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	select {
	case t.taken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turn) end() { <-t.taken }

// Memo shares one request among all who need its answer. It keeps the first answer, and unlike sync.Once never
// a failure. The zero value is ready.
type Memo[T any] struct {
	turn  turn
	value *T
}

// Get returns the answer, and fetches it if there is none yet.
func (m *Memo[T]) Get(ctx context.Context, fetch func() (T, error)) (value T, err error) {
	if err := m.turn.take(ctx); err != nil {
		return value, err
	}
	defer m.turn.end()
	if m.value != nil {
		return *m.value, nil
	}
	if value, err = fetch(); err == nil {
		m.value = &value
	}
	return value, err
}

// Each holds a value for each key, such as a [Memo], which starts as the zero value. The zero Each is ready.
type Each[K comparable, V any] struct{ values sync.Map }

// For returns the key's value, which is the same for all who ask.
func (e *Each[K, V]) For(key K) *V {
	value, _ := e.values.LoadOrStore(key, new(V))
	return value.(*V)
}
