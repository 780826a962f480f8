-- The order for the one recording that may run. It lives for seconds, and is renewed.
CREATE UNLOGGED TABLE weir_recording (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       text        NOT NULL UNIQUE,
    data     bytea       NOT NULL,
    expires  timestamptz NOT NULL
);

-- Encrypted chunks of calls, on their way to the replica that collects them.
CREATE UNLOGGED TABLE weir_recorded (
    position  bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recording text  NOT NULL REFERENCES weir_recording (id) ON DELETE CASCADE,
    data      bytea NOT NULL
);
