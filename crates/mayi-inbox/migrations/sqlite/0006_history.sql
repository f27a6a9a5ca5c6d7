-- What a settled question is found by, and by whom: tokens, separated by spaces.
ALTER TABLE questions ADD COLUMN terms TEXT;
CREATE INDEX questions_unindexed ON questions (seq) WHERE terms IS NULL AND status <> 'open';
CREATE INDEX questions_asked ON questions (asked_at);

CREATE VIRTUAL TABLE questions_terms USING fts5 (
    terms, content = questions, content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0
);
CREATE TRIGGER questions_terms_insert AFTER INSERT ON questions WHEN new.terms IS NOT NULL BEGIN
    INSERT INTO questions_terms (rowid, terms) VALUES (new.seq, new.terms);
END;
CREATE TRIGGER questions_terms_update AFTER UPDATE OF terms ON questions BEGIN
    INSERT INTO questions_terms (questions_terms, rowid, terms)
        SELECT 'delete', old.seq, old.terms WHERE old.terms IS NOT NULL;
    INSERT INTO questions_terms (rowid, terms) SELECT new.seq, new.terms WHERE new.terms IS NOT NULL;
END;
CREATE TRIGGER questions_terms_delete AFTER DELETE ON questions WHEN old.terms IS NOT NULL BEGIN
    INSERT INTO questions_terms (questions_terms, rowid, terms) VALUES ('delete', old.seq, old.terms);
END;
