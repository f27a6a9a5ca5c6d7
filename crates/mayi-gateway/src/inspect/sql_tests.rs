use super::sql::is_read_only;

const READS: &[&str] = &[
    "SELECT 1",
    "select count(*) from orders",
    "  SELECT * FROM orders LIMIT 5;  ",
    "SELECT status, sum(total) FROM orders GROUP BY status HAVING sum(total) > 10",
    "SELECT id FROM orders WHERE status = 'test' ORDER BY id DESC",
    "SELECT 1; SELECT 2",
    "SELECT 'DELETE FROM t; DROP TABLE u'",
    "SELECT 'it''s'",
    "SELECT \"update\" FROM t",
    "SELECT `name` FROM `users`",
    "SELECT updated_at, created_by FROM t",
    "SELECT * FROM a JOIN b ON a.id = b.id LEFT JOIN c USING (id)",
    "SELECT * FROM public.users u WHERE u.id IN (SELECT user_id FROM orders)",
    "SELECT * FROM (SELECT 1 AS n) t",
    "(SELECT 1) UNION ALL (SELECT 2)",
    "WITH big AS (SELECT * FROM orders WHERE total > 9) SELECT * FROM big",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT * FROM n",
    "SELECT row_number() OVER (PARTITION BY a ORDER BY b) FROM t",
    "SELECT CASE WHEN a THEN 1 ELSE 2 END, CAST(b AS TEXT), c::int FROM t",
    "SELECT strftime('%Y', made), coalesce(a, 0), replace(b, 'x', 'y') FROM t",
    "SELECT * FROM t WHERE made > now() - INTERVAL '1 day' AND name LIKE '%a%'",
    "SELECT * FROM t WHERE id = $1",
    "SELECT * FROM t WHERE id = ?",
    "SELECT * FROM generate_series(1, 3)",
    "SELECT TOP 5 * FROM t",
    "-- the orders\nSELECT * FROM orders /* all of them */",
    "SELECT 1\r\nFROM t",
    "VALUES (1), (2)",
    "EXPLAIN SELECT * FROM t",
    "EXPLAIN QUERY PLAN SELECT * FROM t",
    "SHOW TABLES",
    "DESCRIBE users",
];

const OTHERS: &[&str] = &[
    "",
    ";",
    "-- nothing",
    "not sql at all",
    "SELECT FROM WHERE",
    "SELECT 'open",
    "DELETE FROM orders WHERE status = 'test'",
    "INSERT INTO t VALUES (1)",
    "INSERT INTO t SELECT * FROM u",
    "UPDATE t SET a = 1",
    "REPLACE INTO t VALUES (1)",
    "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE",
    "DROP TABLE t",
    "TRUNCATE t",
    "ALTER TABLE t ADD c INT",
    "CREATE TABLE t AS SELECT 1",
    "GRANT ALL ON t TO PUBLIC",
    "VACUUM",
    "ATTACH DATABASE 'x.db' AS x",
    "PRAGMA writable_schema = 1",
    "SET ROLE admin",
    "BEGIN",
    "CALL tidy()",
    "DO $$ BEGIN DELETE FROM t; END $$",
    "COPY t TO PROGRAM 'sh'",
    "SELECT 1; DELETE FROM t",
    "SELECT 1; VACUUM",
    "SELECT 1;\n/* x */ drop table t",
    "SELECT 1 DELETE FROM t",
    "SELECT 1 SHUTDOWN",
    "/* SELECT */ DELETE FROM t",
    "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
    "WITH a AS (WITH b AS (UPDATE t SET x = 1 RETURNING *) SELECT * FROM b) SELECT * FROM a",
    "WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a",
    "EXPLAIN ANALYZE DELETE FROM t",
    "SELECT * INTO copy FROM t",
    "SELECT * FROM t INTO OUTFILE '/tmp/x'",
    "SELECT * FROM t FOR UPDATE",
    "SELECT * FROM (SELECT * FROM t FOR SHARE) u",
    "SELECT nextval('ids')",
    "SELECT setval('ids', 1)",
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity",
    "SELECT pg_read_file('/etc/passwd')",
    "SELECT load_extension('x')",
    "SELECT writefile('x', 'y')",
    "SELECT 1 WHERE EXISTS (SELECT set_config('role', 'admin', false))",
    "SELECT count(tidy()) FROM t",
    "SELECT * FROM t ORDER BY sleep(9)",
    "SELECT mine.count(1)",
    "SELECT * FROM dblink('db', 'x') AS t(a int)",
    "SELECT * FROM read_csv('/etc/passwd')",
    "SELECT * FROM '/etc/passwd'",
    "SELECT @a := 1",
    "SELECT 1 /*! ; DELETE FROM t */",
    "SELECT 'a\\'; DELETE FROM t; --'",
    "SELECT $x$; DELETE FROM t; $x$",
    "SELECT 1 /* /* */ ; VACUUM; -- */",
    "SELECT 1 --1; VACUUM",
    "SELECT 1 # '\n; VACUUM; -- '",
    "SELECT ['] ; VACUUM; --']",
    "SELECT 1 -- x\r; VACUUM",
];

#[test]
fn only_what_reads_in_every_dialect_is_read_only() {
    assert!(READS.len() + OTHERS.len() >= 60);
    let refused: Vec<_> = READS.iter().filter(|sql| !is_read_only(sql)).collect();
    let passed: Vec<_> = OTHERS.iter().filter(|sql| is_read_only(sql)).collect();
    assert!(refused.is_empty() && passed.is_empty(), "refused {refused:#?}, passed {passed:#?}");
}

#[test]
fn a_deep_statement_is_refused_without_overflowing_the_stack() {
    for sql in [
        format!("SELECT 1{}", " + 1".repeat(900)),
        format!("SELECT {}1{}", "(".repeat(900), ")".repeat(900)),
        format!("SELECT 1{}", " UNION SELECT 1".repeat(900)),
    ] {
        assert!(!is_read_only(&sql));
    }
}
