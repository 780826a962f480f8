package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/btree"
)

// memory is the backend of a process that shares nothing.
type memory struct {
	memoryMailbox
	mu        sync.Mutex
	rows      *btree.BTreeG[row]
	appended  chan struct{} // closed and replaced by each write
	audit     memoryAudit
	byReplica map[string]memoryReport
	recent    []Version
}

type memoryReport struct {
	data    []byte
	expires time.Time
}

func newMemory() *memory {
	const degree = 32
	return &memory{
		rows:     btree.NewG(degree, func(a, b row) bool { return a.Position < b.Position }),
		appended: make(chan struct{}), byReplica: map[string]memoryReport{}, audit: memoryAudit{wholes: map[string][]byte{}},
	}
}

func (m *memory) readLog(_ context.Context, from int64, limit int) (rows []row, documentStamp string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rows.AscendGreaterOrEqual(row{Position: from}, func(r row) bool {
		rows = append(rows, r)
		return len(rows) < limit
	})
	return rows, "", nil
}

func (m *memory) appendLog(_ context.Context, w logWrite) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last, _ := m.rows.Max(); !last.equal(w.after) {
		return errConflict
	}
	for _, added := range w.rows {
		m.rows.ReplaceOrInsert(added)
	}
	for _, position := range w.drop {
		m.rows.Delete(row{Position: position})
	}
	if w.audit.record != nil {
		m.audit.append(w.audit)
	}
	close(m.appended)
	m.appended = make(chan struct{})
	return nil
}

// No older release shares a process's memory, so there is never a document.

func (m *memory) readDocument(context.Context) (string, []byte, error) { return "", nil, nil }

func (m *memory) swapDocument(context.Context, string, string, []byte) error {
	return errors.ErrUnsupported
}

func (m *memory) countOlderReplicas(context.Context) (int, error) { return 0, nil }

func (m *memory) listen(ctx context.Context, changed func()) error {
	for {
		m.mu.Lock()
		appended := m.appended
		m.mu.Unlock()
		changed()
		select {
		case <-appended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *memory) putReport(_ context.Context, replica string, data []byte, lifetime time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expireLocked()
	if _, ok := m.byReplica[replica]; !ok && len(m.byReplica) >= MaxReports {
		return errManyReports
	}
	m.byReplica[replica] = memoryReport{slices.Clone(data), time.Now().Add(lifetime)}
	return nil
}

func (m *memory) expireLocked() {
	maps.DeleteFunc(m.byReplica, func(_ string, r memoryReport) bool { return time.Until(r.expires) <= 0 })
}

func (m *memory) reports(context.Context) (map[string][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expireLocked()
	all := map[string][]byte{}
	for replica, r := range m.byReplica {
		all[replica] = r.data
	}
	return all, nil
}

func (m *memory) putVersion(_ context.Context, v Version) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	others := slices.DeleteFunc(m.recent, func(old Version) bool { return old.Hash == v.Hash })
	m.recent = append([]Version{{v.Hash, slices.Clone(v.Data)}}, others[:min(len(others), MaxVersions-1)]...)
	return nil
}

func (m *memory) versions(context.Context) ([]Version, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.recent), nil
}

func (m *memory) close() {}
