package control

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

func (p *postgres) readLog(ctx context.Context, from int64, limit int) (rows []row, documentStamp string, err error) {
	var version int
	var batch pgx.Batch
	batch.Queue(`SELECT (SELECT coalesce(max(version), 0) FROM weir_migrations), coalesce((SELECT stamp FROM weir_state), '')`).
		QueryRow(func(found pgx.Row) error { return found.Scan(&version, &documentStamp) })
	batch.Queue(`SELECT position, data FROM weir_log WHERE position >= $1 ORDER BY position LIMIT $2`, from, limit).
		Query(func(found pgx.Rows) (err error) {
			rows, err = pgx.CollectRows(found, pgx.RowToStructByPos[row])
			return err
		})
	err = p.do(ctx, func() error { return p.pool.SendBatch(ctx, &batch).Close() })
	return rows, documentStamp, errors.Join(err, checkSchema(version))
}

func (p *postgres) appendLog(ctx context.Context, w logWrite) error {
	positions, data := make([]int64, len(w.rows)), make([][]byte, len(w.rows))
	for i, added := range w.rows {
		positions[i], data[i] = added.Position, added.Data
	}
	return p.transact(ctx, func(tx pgx.Tx) error {
		// Writers take turns. A lock on the table would also hold up its vacuum.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock('weir_log'::regclass::oid::bigint)`); err != nil {
			return err
		}
		var last row
		err := tx.QueryRow(ctx, `SELECT position, data FROM weir_log ORDER BY position DESC LIMIT 1`).Scan(&last.Position, &last.Data)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		if !last.equal(w.after) {
			return errConflict
		}
		if _, err := tx.Exec(ctx, `INSERT INTO weir_log SELECT * FROM unnest($1::bigint[], $2::bytea[])`, positions, data); err != nil {
			return err
		}
		// A plan that was kept from when the table was small would scan all of it, so this one is made each time.
		if _, err := tx.Exec(ctx, `DELETE FROM weir_log WHERE position = ANY ($1::bigint[])`, pgx.QueryExecModeExec, w.drop); err != nil {
			return err
		}
		if w.audit.record != nil {
			if err := insertRecord(ctx, tx, w.audit); err != nil {
				return err
			}
		}
		return notify(ctx, tx)
	})
}

func notify(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `NOTIFY `+postgresChannel)
	return err
}

func (p *postgres) readDocument(ctx context.Context) (stamp string, document []byte, err error) {
	err = p.do(ctx, func() error {
		return p.pool.QueryRow(ctx, `SELECT coalesce((SELECT stamp FROM weir_state), ''), (SELECT document FROM weir_state)`).Scan(&stamp, &document)
	})
	return stamp, document, err
}

func (p *postgres) swapDocument(ctx context.Context, old, stamp string, document []byte) error {
	return p.transact(ctx, func(tx pgx.Tx) error {
		query := `UPDATE weir_state SET stamp = $1, document = $2 WHERE stamp = $3`
		if old == "" {
			query = `INSERT INTO weir_state (stamp, document) VALUES ($1, $2)
				ON CONFLICT (only_row) DO UPDATE SET stamp = $1, document = $2 WHERE weir_state.stamp = $3`
		}
		if result, err := tx.Exec(ctx, query, stamp, document, old); err != nil {
			return err
		} else if result.RowsAffected() == 0 {
			return errConflict
		}
		return notify(ctx, tx)
	})
}

func (p *postgres) countOlderReplicas(ctx context.Context) (count int, err error) {
	err = p.do(ctx, func() error {
		return p.pool.QueryRow(ctx, `SELECT count(*) FROM weir_reports WHERE NOT reads_log AND expires > now()`).Scan(&count)
	})
	return count, err
}
