package control

import (
	"context"
	"embed"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// migrations run in the order of their names. Add a file; never edit one.
//
//go:embed migrations/*.sql
var migrations embed.FS

const (
	schemaVersion = 3          // the number of migrations
	migrationLock = 0x77656972 // "weir"
)

// compatible holds the migrations that older releases can ignore. See 002_log.sql for where they are recorded.
var compatible = map[int]bool{2: true, 3: true}

// migrate brings the schema up to date. Replicas that start together take turns.
func migrate(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
		return err
	}
	version, err := appliedVersion(ctx, tx)
	if err != nil {
		return err
	}
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	for ; version < schemaVersion; version++ {
		if err := applyMigration(ctx, tx, files[version].Name(), version+1); err != nil {
			return fmt.Errorf("migration %s: %w", files[version].Name(), err)
		}
	}
	return checkSchema(version)
}

// appliedVersion returns the last migration that has run. In an empty database it creates weir_migrations.
func appliedVersion(ctx context.Context, tx pgx.Tx) (version int, err error) {
	// CREATE TABLE IF NOT EXISTS would need the right to create, even when it does nothing.
	// to_regclass would answer from a cache that predates the wait for the lock.
	const look = `SELECT count(*) FROM (SELECT DISTINCT tablename FROM pg_tables
		WHERE tablename IN ('weir_migrations', 'weir_compatible_migrations') AND schemaname = ANY (current_schemas(false))) AS found`
	var tables int
	if err := tx.QueryRow(ctx, look).Scan(&tables); err != nil {
		return 0, err
	}
	switch tables {
	case 0:
		_, err = tx.Exec(ctx, `CREATE TABLE weir_migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())`)
	case 1:
		err = tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM weir_migrations`).Scan(&version)
	default:
		err = tx.QueryRow(ctx, `SELECT greatest((SELECT max(version) FROM weir_migrations), (SELECT max(version) FROM weir_compatible_migrations), 0)`).Scan(&version)
	}
	return version, err
}

func applyMigration(ctx context.Context, tx pgx.Tx, name string, version int) error {
	statements, err := migrations.ReadFile("migrations/" + name)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, string(statements)); err != nil {
		return err
	}
	record := `INSERT INTO weir_migrations (version) VALUES ($1)`
	if compatible[version] {
		record = `INSERT INTO weir_compatible_migrations (version) VALUES ($1)`
	}
	_, err = tx.Exec(ctx, record, version)
	return err
}

func checkSchema(version int) error {
	if version > schemaVersion {
		return fmt.Errorf("%w: its schema is version %d, and this Weir knows %d; upgrade Weir", ErrNewer, version, schemaVersion)
	}
	return nil
}
