package control

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const postgresChannel = "weir_changed"

type postgres struct {
	pool     *pgxpool.Pool
	migrated atomic.Bool
}

// newPostgres never quotes the URL, nor a parser's error about it.
func newPostgres(url string) (*postgres, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("the control database's URL must look like postgres://user:password@host:5432/database")
	}
	// Part of such a password would be taken for the host or the database, which errors name.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "/?#@") {
		return nil, errors.New("the control database's URL is ambiguous: in a password or a parameter, write @ / ? # as %40 %2F %3F %23")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the control database's URL is not valid: check its port, its % escapes, its parameters and the files that they name")
	}
	config.MaxConns = 2
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = storeTimeout
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &postgres{pool: pool}, err
}

// do does work on an up-to-date schema.
func (p *postgres) do(ctx context.Context, work func() error) error {
	const undefinedTable = "42P01"
	if !p.migrated.Load() {
		if err := pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) error { return migrate(ctx, tx) }); err != nil {
			return err
		}
		p.migrated.Store(true)
	}
	err := work()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedTable {
		p.migrated.Store(false) // the database has come back empty
	}
	return err
}

func (p *postgres) transact(ctx context.Context, work func(pgx.Tx) error) error {
	return p.do(ctx, func() error { return pgx.BeginFunc(ctx, p.pool, work) })
}

func selectAll[T any](ctx context.Context, p *postgres, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	err = p.do(ctx, func() error {
		rows, _ := p.pool.Query(ctx, query, args...) // the rows carry its error
		all, err = pgx.CollectRows(rows, scan)
		return err
	})
	return all, err
}

// selectByName runs a query whose columns are a name and its data.
func selectByName(ctx context.Context, p *postgres, query string, args ...any) (map[string][]byte, error) {
	type named struct {
		Name string
		Data []byte
	}
	rows, err := selectAll(ctx, p, pgx.RowToStructByPos[named], query, args...)
	all := map[string][]byte{}
	for _, row := range rows {
		all[row.Name] = row.Data
	}
	return all, err
}

func (p *postgres) listen(ctx context.Context, changed func()) error {
	conn, err := pgx.ConnectConfig(ctx, p.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// LISTEN again after a silence shows whether the connection lives.
	for silent := true; ; {
		if silent {
			if err := tell(ctx, func(ctx context.Context) error { _, err := conn.Exec(ctx, `LISTEN `+postgresChannel); return err }); err != nil {
				return err
			}
		}
		changed()
		waiting, cancel := context.WithTimeout(ctx, quietTime)
		_, err := conn.WaitForNotification(waiting)
		cancel()
		if silent = pgconn.Timeout(err) && ctx.Err() == nil; err != nil && !silent {
			return err
		}
	}
}

func (p *postgres) putReport(ctx context.Context, replica string, data []byte, lifetime time.Duration) error {
	return p.do(ctx, func() error {
		if _, err := p.pool.Exec(ctx, `DELETE FROM weir_reports WHERE expires <= now()`); err != nil {
			return err
		}
		result, err := p.pool.Exec(ctx, `INSERT INTO weir_reports SELECT $1::text, coalesce($2::bytea, ''), now() + $3::interval, true
			WHERE (SELECT count(*) FROM weir_reports WHERE replica <> $1) < $4
			ON CONFLICT (replica) DO UPDATE SET data = excluded.data, expires = excluded.expires, reads_log = true`, replica, data, lifetime, MaxReports)
		if err == nil && result.RowsAffected() == 0 {
			return errManyReports
		}
		return err
	})
}

func (p *postgres) reports(ctx context.Context) (map[string][]byte, error) {
	return selectByName(ctx, p, `SELECT replica, data FROM weir_reports WHERE expires > now()`)
}

func (p *postgres) putVersion(ctx context.Context, v Version) error {
	return p.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `INSERT INTO weir_versions (hash, data) VALUES ($1, coalesce($2::bytea, ''))
			ON CONFLICT (hash) DO UPDATE SET position = DEFAULT, data = excluded.data`, v.Hash, v.Data)
		if err == nil {
			_, err = tx.Exec(ctx, `DELETE FROM weir_versions WHERE hash IN (SELECT hash FROM weir_versions ORDER BY position DESC OFFSET $1)`, MaxVersions)
		}
		return err
	})
}

func (p *postgres) versions(ctx context.Context) ([]Version, error) {
	return selectAll(ctx, p, pgx.RowToStructByPos[Version], `SELECT hash, data FROM weir_versions ORDER BY position DESC LIMIT $1`, MaxVersions)
}

func (p *postgres) close() { p.pool.Close() }
