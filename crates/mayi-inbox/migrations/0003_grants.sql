-- The grants in force. One that ends is deleted; the audit has its story.
CREATE TABLE grants (
    -- That of the question on whose card it was given.
    id         TEXT PRIMARY KEY,
    -- Digests: of the caller, the server, the tool and the rule; and of the tool's definition.
    binding    TEXT NOT NULL,
    definition TEXT NOT NULL,
    -- The one connection that may use it. NULL for a grant by the hour.
    connection TEXT,
    caller     TEXT NOT NULL,
    host       TEXT NOT NULL,
    server     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    granted_by TEXT NOT NULL,
    granted_at BIGINT NOT NULL,
    -- For a connection's grant, the end of a lease that the connection renews.
    expires_at BIGINT NOT NULL,
    uses       BIGINT NOT NULL
);
CREATE INDEX grants_by_binding ON grants (binding);
