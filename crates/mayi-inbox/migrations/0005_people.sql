-- Those who may sign in to a team's page. Lists are JSON.
CREATE TABLE people (
    name            TEXT PRIMARY KEY,
    invited_groups  TEXT NOT NULL DEFAULT '[]',
    provider_groups TEXT NOT NULL DEFAULT '[]',
    -- A digest of the provider's issuer and subject. One account is one person.
    account         TEXT UNIQUE,
    signed_in_at    BIGINT,
    revoked         BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX credentials_by_person ON credentials (person);

-- The person behind the call.
ALTER TABLE questions ADD COLUMN person TEXT;
-- Who must approve, if a rule says so.
ALTER TABLE questions ADD COLUMN approvers TEXT;
ALTER TABLE questions ADD COLUMN votes TEXT NOT NULL DEFAULT '[]';
-- The person behind the call, where they may not decide.
ALTER TABLE questions ADD COLUMN excluded TEXT;

CREATE INDEX questions_uncollected ON questions (seq)
    WHERE status = 'accepted' AND live_until IS NOT NULL AND NOT delivered;
