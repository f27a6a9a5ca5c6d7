-- Who has yet to be told of a question. It holds no address, no secret and no text.
CREATE TABLE outbox (
    id             TEXT PRIMARY KEY,
    question       TEXT NOT NULL REFERENCES questions (id) ON DELETE CASCADE,
    -- The receiver's name in the config.
    receiver       TEXT NOT NULL,
    with_arguments BOOLEAN NOT NULL,
    -- Also tells one lease from the next.
    attempts       BIGINT NOT NULL,
    -- The next attempt or, during one, the end of its lease.
    due_at         BIGINT NOT NULL
);
CREATE INDEX outbox_due ON outbox (receiver, due_at);
CREATE INDEX outbox_by_question ON outbox (question);

-- Receivers that get nothing for a while, from any node.
CREATE TABLE outbox_pauses (
    receiver TEXT PRIMARY KEY,
    ends_at  BIGINT NOT NULL
);
