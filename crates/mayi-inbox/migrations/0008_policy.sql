-- What a grant covers. One that lasts until it is revoked has the largest `expires_at` there is.
ALTER TABLE grants ADD COLUMN scope_key TEXT NOT NULL DEFAULT 'tool';
-- A JSON list.
ALTER TABLE grants ADD COLUMN scope_parts TEXT NOT NULL DEFAULT '[]';
ALTER TABLE grants ADD COLUMN scope TEXT NOT NULL DEFAULT 'every call of this tool';
-- Whether it was given in the host's dialog.
ALTER TABLE grants ADD COLUMN in_host BOOLEAN NOT NULL DEFAULT FALSE;
-- As in `definitions`, so that a lasting grant can follow a definition that its person accepts.
ALTER TABLE grants ADD COLUMN owner TEXT NOT NULL DEFAULT '';

-- That of the grants which could cover the call.
ALTER TABLE questions ADD COLUMN binding TEXT;
CREATE INDEX questions_open_by_binding ON questions (binding) WHERE status = 'open';

-- Each tool's definition as it was first seen or last approved.
CREATE TABLE definitions (
    -- Digests: of the owner and the tool; and of the server and the caller.
    id       TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,
    server   TEXT NOT NULL,
    tool     TEXT NOT NULL,
    accepted TEXT NOT NULL,
    -- A digest of the one that was seen last, so that a change is recorded once.
    latest   TEXT NOT NULL
);
CREATE INDEX definitions_by_owner ON definitions (owner);

-- One row for each call that is over, for the page. The audit has the whole story.
CREATE TABLE calls (
    -- That of the audit's record.
    seq       BIGINT PRIMARY KEY,
    at        BIGINT NOT NULL,
    -- Empty if nobody was asked and no grant was used.
    question  TEXT NOT NULL,
    caller    TEXT NOT NULL,
    person    TEXT,
    server    TEXT NOT NULL,
    tool      TEXT NOT NULL,
    -- unasked, approved or stopped
    path      TEXT NOT NULL,
    why       TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    arguments TEXT NOT NULL
);
CREATE INDEX calls_by_time ON calls (at);

-- What calls have used of a rule's limit, in millionths.
CREATE TABLE spending (
    budget     TEXT NOT NULL,
    amount     BIGINT NOT NULL,
    spent_at   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX spending_by_budget ON spending (budget, spent_at);
CREATE INDEX spending_due ON spending (expires_at);
