package control

import (
	"context"
	"errors"
	"time"
)

// Bounds on what a backend keeps beside the entries.
const (
	MaxRecords      = 10_000
	MaxVersions     = 20
	MaxVersionBytes = 4 << 20
	MaxReports      = 500
	MaxReportBytes  = 256 << 10
)

var (
	errConflict    = errors.New("other replicas keep changing the entries")
	errManyReports = errors.New("too many replicas report")
	errDenied      = errors.New("the Redis user lacks rights (see Access in docs/redis.md)")
)

// A Version is one version of the rules, in a form of the caller's.
type Version struct {
	Hash string
	Data []byte
}

// A logWrite is one step of the log, which is stored whole or not at all.
type logWrite struct {
	after row // the log's last row; the zero row if it is empty
	rows  []row
	drop  []int64 // positions, some of which may be gone already
	audit recordWrite
}

// A backend stores bytes, and knows nothing of their meaning. It is safe for concurrent use.
type backend interface {
	// readLog returns the first rows from a position on, and the document's stamp, which is empty if there is no document.
	readLog(ctx context.Context, from int64, limit int) (rows []row, documentStamp string, err error)
	// appendLog stores a write and tells the listeners, or returns errConflict if the log ends with another row.
	appendLog(ctx context.Context, w logWrite) error
	// listen calls changed once it is listening and after each write, until it fails or ctx ends.
	listen(ctx context.Context, changed func()) error

	// The document is where release ea51e58 keeps its entries.
	readDocument(ctx context.Context) (stamp string, document []byte, err error)
	// swapDocument tells the listeners too, or returns errConflict if the stamp is no longer old.
	swapDocument(ctx context.Context, old, stamp string, document []byte) error
	// countOlderReplicas counts the live reports of replicas that read only the document.
	countOlderReplicas(ctx context.Context) (int, error)

	appendRecord(ctx context.Context, w recordWrite) error
	records(ctx context.Context, offset, limit int) ([][]byte, error) // newest first
	countRecords(ctx context.Context) (int, error)
	// wholeRecords returns those that are still kept, by id.
	wholeRecords(ctx context.Context, ids []string) (map[string][]byte, error)

	putReport(ctx context.Context, replica string, data []byte, lifetime time.Duration) error
	reports(ctx context.Context) (map[string][]byte, error)

	putVersion(ctx context.Context, v Version) error
	versions(ctx context.Context) ([]Version, error) // newest first

	mailbox

	close()
}
