package control

import (
	"context"

	"github.com/jackc/pgx/v5"
)

func (p *postgres) appendRecord(ctx context.Context, w recordWrite) error {
	return p.transact(ctx, func(tx pgx.Tx) error { return insertRecord(ctx, tx, w) })
}

func insertRecord(ctx context.Context, tx pgx.Tx, w recordWrite) error {
	var batch pgx.Batch
	batch.Queue(`INSERT INTO weir_audit (record) VALUES ($1)`, string(w.record))
	batch.Queue(`DELETE FROM weir_audit WHERE position <= (SELECT position FROM weir_audit ORDER BY position DESC OFFSET $1 LIMIT 1)`, MaxRecords)
	if w.whole != nil {
		batch.Queue(`INSERT INTO weir_audit_whole (id, record) VALUES ($1, $2)`, w.id, w.whole)
		batch.Queue(`DELETE FROM weir_audit_whole WHERE position <= (
			SELECT max(position) FROM (
				SELECT position, sum(octet_length(record)) OVER newer AS bytes, count(*) OVER newer AS records
				FROM weir_audit_whole WINDOW newer AS (ORDER BY position DESC)
			) AS running WHERE bytes > $1 OR records > $2)`, w.room, MaxRecords)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// records finds its start by position alone, as a plain OFFSET would also load the records that it skips.
func (p *postgres) records(ctx context.Context, offset, limit int) ([][]byte, error) {
	return selectAll(ctx, p, pgx.RowTo[[]byte], `SELECT record::text FROM weir_audit
		WHERE position <= (SELECT position FROM weir_audit ORDER BY position DESC OFFSET $1 LIMIT 1)
		ORDER BY position DESC LIMIT $2`, offset, limit)
}

func (p *postgres) countRecords(ctx context.Context) (count int, err error) {
	err = p.do(ctx, func() error { return p.pool.QueryRow(ctx, `SELECT count(*) FROM weir_audit`).Scan(&count) })
	return min(count, MaxRecords), err // writers that race may each leave one more
}

func (p *postgres) wholeRecords(ctx context.Context, ids []string) (map[string][]byte, error) {
	return selectByName(ctx, p, `SELECT id, record FROM weir_audit_whole WHERE id = ANY ($1)`, ids)
}
