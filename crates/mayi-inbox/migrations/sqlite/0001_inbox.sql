-- Times are milliseconds since 1970.

CREATE TABLE questions (
    seq           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    -- What the answer is bound to. The identical call has the same one.
    fingerprint   TEXT NOT NULL,
    caller        TEXT NOT NULL,
    host          TEXT NOT NULL,
    server        TEXT NOT NULL,
    question      TEXT NOT NULL,
    host_only     INTEGER NOT NULL,
    allow_scripts INTEGER NOT NULL,
    asked_at      INTEGER NOT NULL,
    expires_at    INTEGER NOT NULL,
    -- open, accepted, declined, cancelled or unanswered
    status        TEXT NOT NULL,
    -- A person's reason for declining, or why nobody answered.
    detail        TEXT,
    -- The answer to a form: sealed, and erased on delivery.
    content       TEXT,
    -- Shows whether a decider has the key that the asker was given.
    key_proof     TEXT,
    decided_by    TEXT,
    channel       TEXT,
    decided_at    INTEGER,
    -- When the question expires or, once settled, its outcome lapses. NULL when both are over.
    live_until    INTEGER,
    delivered     INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX questions_live ON questions (fingerprint) WHERE live_until IS NOT NULL;
CREATE INDEX questions_due ON questions (live_until) WHERE live_until IS NOT NULL;
CREATE INDEX questions_open ON questions (seq) WHERE status = 'open';
CREATE INDEX questions_open_by_caller ON questions (caller) WHERE status = 'open';

CREATE TABLE audit (
    seq    INTEGER PRIMARY KEY,
    record TEXT NOT NULL,
    hash   TEXT NOT NULL
);
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit WHEN OLD.seq > (SELECT pruned_seq FROM audit_head)
BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END;

-- The end of the chain, so that removing the last records shows too.
CREATE TABLE audit_head (
    seq         INTEGER NOT NULL,
    hash        TEXT NOT NULL,
    -- The last record that was pruned. Only records up to it can be deleted.
    pruned_seq  INTEGER NOT NULL,
    pruned_hash TEXT NOT NULL
);
INSERT INTO audit_head VALUES (0, '', 0, '');

-- Single-use values that have been used.
CREATE TABLE spent (
    token      TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
);
CREATE INDEX spent_due ON spent (expires_at);

-- Sign-in codes and browser sessions, stored as digests.
CREATE TABLE credentials (
    digest     TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    person     TEXT NOT NULL,
    issued_at  INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);
