-- So that a list of questions need not read their bodies.
ALTER TABLE questions ADD COLUMN kind TEXT NOT NULL DEFAULT '';
UPDATE questions SET kind = substr(question, 3, instr(question, '":') - 3) WHERE live_until IS NOT NULL;
-- SQLite would walk through a large body to reach the columns after it.
CREATE INDEX questions_briefs ON questions (seq, id, kind, status, delivered, host_only, person, approvers, votes, live_until)
    WHERE live_until IS NOT NULL;

-- Words are now folded in another way. Each search indexes what is not indexed.
UPDATE questions SET terms = NULL WHERE terms IS NOT NULL;

CREATE INDEX calls_by_person ON calls (person, seq);

-- Whether the receiver may offer buttons; and, as JSON, the messages that have gone out and are to be updated.
ALTER TABLE outbox ADD COLUMN may_decide BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE outbox ADD COLUMN sent TEXT;

-- The buttons of those messages.
CREATE TABLE buttons (
    -- Of the receiver's name and the button's secret.
    digest     TEXT PRIMARY KEY,
    question   TEXT NOT NULL REFERENCES questions (id) ON DELETE CASCADE,
    -- The values that it sends, as JSON. NULL for a no.
    content    TEXT,
    -- A JSON list.
    pressed_by TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX buttons_by_question ON buttons (question);

-- For a very long call, a short version of `question` that lists can show.
ALTER TABLE questions ADD COLUMN abridged TEXT;

-- A digest of what its limit on open questions is counted for.
ALTER TABLE questions ADD COLUMN counted_as TEXT;
DROP INDEX questions_open_by_caller;
CREATE INDEX questions_open_counted ON questions (counted_as, live_until) WHERE status = 'open';

-- The latest batches of ended calls, so that none is recorded twice.
CREATE TABLE recorded_batches (
    id TEXT PRIMARY KEY,
    at INTEGER NOT NULL
);
CREATE INDEX recorded_batches_by_age ON recorded_batches (at);
