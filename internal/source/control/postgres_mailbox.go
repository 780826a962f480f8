package control

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

func (p *postgres) postOrder(ctx context.Context, id string, order []byte, life time.Duration, isNews bool) (isPosted bool, err error) {
	err = p.transact(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `DELETE FROM weir_recording WHERE expires <= now()`); err != nil {
			return err
		}
		result, err := tx.Exec(ctx, `INSERT INTO weir_recording (id, data, expires) VALUES ($1, $2, now() + $3::interval)
			ON CONFLICT (only_row) DO UPDATE SET data = excluded.data, expires = excluded.expires WHERE weir_recording.id = $1`, id, order, life)
		if isPosted = err == nil && result.RowsAffected() > 0; isPosted && isNews {
			_, err = tx.Exec(ctx, `NOTIFY `+postgresChannel)
		}
		return err
	})
	return isPosted && err == nil, err
}

// order also clears away one that has expired, with its chunks.
func (p *postgres) order(ctx context.Context) ([]byte, error) {
	orders, err := selectAll(ctx, p, pgx.RowTo[[]byte], `WITH expired AS (DELETE FROM weir_recording WHERE expires <= now())
		SELECT data FROM weir_recording WHERE expires > now()`)
	if len(orders) == 0 {
		return nil, err
	}
	return orders[0], err
}

func (p *postgres) withdrawOrder(ctx context.Context, id string) error {
	return p.do(ctx, func() error {
		_, err := p.pool.Exec(ctx, `DELETE FROM weir_recording WHERE id = $1`, id)
		return err
	})
}

func (p *postgres) putChunk(ctx context.Context, id string, chunk []byte) (isStored bool, err error) {
	err = p.do(ctx, func() error {
		result, err := p.pool.Exec(ctx, `INSERT INTO weir_recorded (recording, data) SELECT id, $2 FROM weir_recording
			WHERE id = $1 AND expires > now() AND (SELECT coalesce(sum(octet_length(data)), 0) FROM weir_recorded) < $3`, id, chunk, MailboxBytes)
		isStored = err == nil && result.RowsAffected() > 0
		return err
	})
	return isStored, err
}

func (p *postgres) takeChunks(ctx context.Context, id string) ([][]byte, error) {
	return selectAll(ctx, p, pgx.RowTo[[]byte], `WITH taken AS (DELETE FROM weir_recorded WHERE recording = $1 RETURNING position, data)
		SELECT data FROM taken ORDER BY position`, id)
}
