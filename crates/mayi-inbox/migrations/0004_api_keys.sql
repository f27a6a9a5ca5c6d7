-- The keys that callers bring. A revoked one stays, as a sign that keys are required.
CREATE TABLE api_keys (
    digest     TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    person     TEXT,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);
CREATE UNIQUE INDEX api_keys_valid ON api_keys (name) WHERE revoked_at IS NULL;
