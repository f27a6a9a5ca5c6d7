-- Sealed values that expire, by kind and key.
CREATE TABLE shelves (
    kind       TEXT NOT NULL,
    -- Of the key, which may be too long for an index.
    digest     TEXT NOT NULL,
    name       TEXT NOT NULL,
    value      TEXT NOT NULL,
    -- New with each write.
    version    TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (kind, digest)
);
CREATE INDEX shelves_due ON shelves (expires_at);
