-- What a settled question is found by, and by whom: tokens, separated by spaces.
ALTER TABLE questions ADD COLUMN terms TEXT;
CREATE INDEX questions_unindexed ON questions (seq) WHERE terms IS NULL AND status <> 'open';
CREATE INDEX questions_asked ON questions (asked_at);
CREATE INDEX questions_terms ON questions USING gin (string_to_array(terms, ' '));
