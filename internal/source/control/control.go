// Package control keeps the changes that operators make at run time, shares
// them between replicas, and composes the rules in force from them and the files.
//
// Each replica holds all entries in memory, so a decision never waits for the
// store, an outage changes nothing, and a store that loses data is refilled.
//
// The store holds a log. Each write appends its entries and removals, one to a row, and a head, and
// drops the rows that these make obsolete. A replica reads on from the last head that it has seen
// (update.go), merges the rows into what it knows (state.go), and amends the rules (compose.go).
// Release ea51e58 kept one document instead, which is imported and kept up for it (older.go).
package control

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	secretBytes = 32
	// storeTimeout bounds each operation on the store.
	storeTimeout = 5 * time.Second
)

// The errors of a Store wrap one of these.
var (
	ErrInvalid     = errors.New("invalid change")
	ErrNotFound    = errors.New("no such entry")
	ErrNoRecord    = errors.New("the audit log has no record")
	ErrFull        = errors.New("the control store is full")
	ErrUnavailable = errors.New("the control store is unavailable")
	ErrNewer       = errors.New("a newer Weir has written the control store")
)

// Config says where changes are kept. The zero Config keeps them in memory.
type Config struct {
	Database string // a PostgreSQL URL; it wins over Redis
	Redis    *redisconn.Redis

	RuleOptions rules.Options // for the files of a rollback
	// SetRules gets the rules in force whenever they change. It must not call the Store.
	SetRules func(*rules.Set)
	Log      logrus.FieldLogger
	Now      func() time.Time
}

// A Store is one replica's access to the run-time changes. It is safe for concurrent use.
type Store struct {
	cfg     Config
	backend backend
	poll    time.Duration
	bound   usage         // of each room
	turn    chan struct{} // held from reading the log until what follows from it is adopted
	stale   chan struct{} // asks for a look at the store
	news    chan struct{} // says that the order for a recording may have changed
	rearm   chan struct{} // says that the next expiry may have moved
	copied  string        // the stamp of the last head that was copied to the document; only Run uses it
	secret  atomic.Pointer[[]byte]

	mu      sync.Mutex
	state   *state
	loss    *Record // describes data that the store has lost, until the refill begins
	status  Status
	inForce composition
}

// Status describes a replica's contact with the store.
type Status struct {
	Backend  string // memory, redis or postgres
	Revision int64
	Entries  int
	Misfits  int       // entries with a Problem, other than rollbacks that have ended
	Synced   time.Time // the last contact; zero before the first
	Error    string    // why the last contact failed, if it did
	Restores int       // times that this replica found data lost, and wrote it back

	// The shares of their bounds that blacklist entries and all others take, from 0 to 1.
	BlockShare, GeneralShare float64
	// NearlyFull is a problem in words, with its cure, once one of those reaches 80%.
	NearlyFull string

	OlderReplicas int // running replicas of release ea51e58
	UnseenByOlder int // entries that those have no room for, and do not enforce
}

// Open does not wait for the store. Call SetFiles, Load and Run, and at last Close.
func Open(cfg Config) (*Store, error) {
	switch {
	case cfg.Database != "":
		database, err := newPostgres(cfg.Database)
		if err != nil {
			return nil, err
		}
		return newStore(cfg, "postgres", database), nil
	case cfg.Redis != nil:
		return newStore(cfg, "redis", newRedis(cfg.Redis)), nil
	}
	return newStore(cfg, "memory", newMemory()), nil
}

func newStore(cfg Config, name string, b backend) *Store {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.SetRules == nil {
		cfg.SetRules = func(*rules.Set) {}
	}
	if cfg.Log == nil {
		cfg.Log = &logrus.Logger{Out: io.Discard}
	}
	return &Store{
		cfg: cfg, backend: b, poll: pollInterval, bound: roomBound, state: newState(), status: Status{Backend: name},
		turn: make(chan struct{}, 1), stale: make(chan struct{}, 1), rearm: make(chan struct{}, 1), news: make(chan struct{}, 1),
	}
}

func newSecret() []byte {
	secret := make([]byte, secretBytes)
	rand.Read(secret)
	return secret
}

// Close ends the store's connections.
func (s *Store) Close() { s.backend.close() }

// Secret returns 32 random bytes that all replicas share, or nil until the store first answers.
// Do not keep them: a store that lost its data may get its earlier secret back.
func (s *Store) Secret() []byte {
	if secret := s.secret.Load(); secret != nil {
		return *secret
	}
	return nil
}

// Status answers from memory.
func (s *Store) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	status.Revision, status.Entries, status.Misfits = s.state.revision, len(s.state.entries.byID), s.inForce.misfits
	status.describeRoom(s.state.entries.usage, s.bound)
	return status
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default: // one is waiting already
	}
}

// ask runs one operation on the backend.
func ask[T any](ctx context.Context, operation func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	result, err := operation(ctx)
	return result, unavailable(err)
}

// tell is ask with no result.
func tell(ctx context.Context, operation func(context.Context) error) error {
	return unavailable(bounded(ctx, operation))
}

// bounded gives one operation on the backend its time limit.
func bounded(ctx context.Context, operation func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return operation(ctx)
}
