package control

import (
	"context"
	"slices"
)

// A memoryAudit is the audit log of the memory backend.
type memoryAudit struct {
	list       [][]byte // oldest first
	wholes     map[string][]byte
	wholeOrder []string // oldest first
	wholeBytes int
}

func (a *memoryAudit) append(w recordWrite) {
	a.list = append(a.list[max(len(a.list)+1-MaxRecords, 0):], w.record)
	if w.whole == nil {
		return
	}
	a.wholes[w.id] = w.whole
	a.wholeOrder = append(a.wholeOrder, w.id)
	a.wholeBytes += len(w.whole)
	for a.wholeBytes > w.room || len(a.wholeOrder) > MaxRecords {
		oldest := a.wholeOrder[0]
		a.wholeOrder = a.wholeOrder[1:]
		a.wholeBytes -= len(a.wholes[oldest])
		delete(a.wholes, oldest)
	}
}

func (m *memory) appendRecord(_ context.Context, w recordWrite) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.audit.append(w)
	return nil
}

func (m *memory) records(_ context.Context, offset, limit int) ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	end := max(len(m.audit.list)-offset, 0)
	page := slices.Clone(m.audit.list[max(end-limit, 0):end])
	slices.Reverse(page)
	return page, nil
}

func (m *memory) countRecords(context.Context) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.audit.list), nil
}

func (m *memory) wholeRecords(_ context.Context, ids []string) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := map[string][]byte{}
	for _, id := range ids {
		if whole := m.audit.wholes[id]; whole != nil {
			found[id] = whole
		}
	}
	return found, nil
}
