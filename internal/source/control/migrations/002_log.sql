-- Entries, removals and the head of each write, one to a row. weir_state stays for release ea51e58.
CREATE TABLE weir_log (
    position bigint PRIMARY KEY,
    data     bytea NOT NULL
);

-- A replica of release ea51e58 leaves this false, which shows that one is running.
ALTER TABLE weir_reports ADD COLUMN reads_log boolean NOT NULL DEFAULT false;

-- A Weir refuses to start if weir_migrations has a version that it does not know.
-- Migrations that older releases can ignore are recorded here instead.
CREATE TABLE weir_compatible_migrations (
    version integer PRIMARY KEY,
    applied timestamptz NOT NULL DEFAULT now()
);

-- The whole of each record that weir_audit has only abridged.
CREATE TABLE weir_audit_whole (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id       text  NOT NULL,
    record   bytea NOT NULL
);

CREATE INDEX ON weir_audit_whole (id);
