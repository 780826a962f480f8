package control

import (
	"context"
	"sync"
	"time"
)

// memoryMailbox needs no notifications, since only its own Store reads it.
type memoryMailbox struct {
	mu   sync.Mutex
	held posting
}

type posting struct {
	id      string
	order   []byte
	expires time.Time
	chunks  [][]byte
	bytes   int
}

// lock returns the posting, which is empty once it has expired.
func (m *memoryMailbox) lock() *posting {
	m.mu.Lock()
	if time.Until(m.held.expires) <= 0 {
		m.held = posting{}
	}
	return &m.held
}

func (m *memoryMailbox) postOrder(_ context.Context, id string, order []byte, life time.Duration, _ bool) (bool, error) {
	p := m.lock()
	defer m.mu.Unlock()
	if p.id != "" && p.id != id {
		return false, nil
	}
	p.id, p.order, p.expires = id, order, time.Now().Add(life)
	return true, nil
}

func (m *memoryMailbox) order(context.Context) ([]byte, error) {
	p := m.lock()
	defer m.mu.Unlock()
	return p.order, nil
}

func (m *memoryMailbox) withdrawOrder(_ context.Context, id string) error {
	p := m.lock()
	defer m.mu.Unlock()
	if p.id == id {
		*p = posting{}
	}
	return nil
}

func (m *memoryMailbox) putChunk(_ context.Context, id string, chunk []byte) (bool, error) {
	p := m.lock()
	defer m.mu.Unlock()
	if p.id != id || p.bytes >= MailboxBytes {
		return false, nil
	}
	p.chunks, p.bytes = append(p.chunks, chunk), p.bytes+len(chunk)
	return true, nil
}

func (m *memoryMailbox) takeChunks(_ context.Context, id string) (chunks [][]byte, err error) {
	p := m.lock()
	defer m.mu.Unlock()
	if p.id == id {
		chunks, p.chunks, p.bytes = p.chunks, nil, 0
	}
	return chunks, nil
}
