//! Whether SQL only reads.
//!
//! mayi does not know the database, so the text must be harmless in each dialect. It cannot see what a view
//! or an operator of the database's own does.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, ObjectName, Query, Statement, TableFactor, Visit as _, Visitor};
use sqlparser::dialect::{Dialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

const LONGEST: usize = 32 << 10;
/// A chain such as `1 + 1 + …` is as deep as it is long, and is walked by recursion.
const MOST_TOKENS: usize = 2_000;
const DEEPEST: usize = 64;

const DIALECTS: [&(dyn Dialect + Sync); 4] =
    [&PostgreSqlDialect {}, &MySqlDialect {}, &SQLiteDialect {}, &MsSqlDialect {}];

const READING_VERBS: &str = "select with values table show describe desc explain";
const OTHER_VERBS: &str = "
    insert update delete merge replace upsert create drop alter truncate grant revoke pragma attach detach vacuum
    copy call exec execute do set begin commit rollback lock analyze reindex load use rename flush refresh optimize";
/// Not even as a name without quotes: SQL Server needs no semicolon before a second statement.
const FORBIDDEN_WORDS: &str = "
    insert update delete merge into create drop alter truncate grant revoke deny exec execute call commit rollback
    shutdown kill reconfigure checkpoint dbcc backup restore waitfor nextval updlock xlock tablockx holdlock";
/// Any other function may be the database's own, and may write, wait, or read a file.
const PURE_FUNCTIONS: &str = "
    count sum avg min max total stddev stddev_pop stddev_samp variance var_pop var_samp median percentile_cont
    percentile_disc mode corr bool_and bool_or every any_value array_agg string_agg group_concat listagg grouping
    row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value
    coalesce nullif ifnull isnull nvl if iif greatest least typeof pg_typeof
    abs round trunc floor ceil ceiling sign mod power pow sqrt exp ln log log10 pi random rand
    lower upper initcap length len char_length octet_length substr substring left right trim ltrim rtrim btrim
    lpad rpad concat concat_ws replace reverse instr strpos locate charindex split_part translate starts_with
    format printf hex md5 ascii chr char regexp_replace regexp_match regexp_like to_char to_number
    now current_date current_time current_timestamp localtime localtimestamp curdate getdate date time datetime
    strftime julianday unixepoch date_trunc date_part date_format date_add date_sub dateadd datediff datepart
    timestampdiff from_unixtime unix_timestamp age year month week day hour minute second to_date to_timestamp
    json_extract json_array_length json_each json_type json_object json_array json_agg jsonb_agg json_value
    json_build_object jsonb_build_object json_group_array jsonb_array_elements jsonb_array_length to_json to_jsonb
    row_to_json array array_length array_to_string cardinality unnest generate_series row
    version current_user current_database current_schema database sqlite_version pragma_table_info
    pg_size_pretty pg_relation_size pg_total_relation_size pg_database_size";

/// Whether a text is a statement, and not a sentence that starts with `update`.
pub(super) fn looks_like_sql(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '(' || c == ';');
    let verb = start.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let has_verb =
        (has(READING_VERBS, verb) || has(OTHER_VERBS, verb)) && start.trim_end().len() > verb.len();
    // `use effect` and `show users` parse, and are more often English.
    let parses = || {
        !has("use show describe", verb)
            && start.split_whitespace().count() <= MOST_TOKENS / 4
            && text.len() <= LONGEST / 16
            && DIALECTS.iter().any(|dialect| Parser::parse_sql(*dialect, text).is_ok())
    };
    let is_shouted = verb.chars().all(|c| c.is_ascii_uppercase());
    (has_verb && (is_shouted || text.contains([';', '=', '(', '*']) || parses()))
        || start.starts_with("/*")
        || start.starts_with("-- ")
}

pub(crate) fn is_read_only(text: &str) -> bool {
    if is_a_look_at_a_table(text) {
        return true;
    }
    // Dialects disagree on where a string ends after these, and MySQL runs what is in `/*! */`.
    let is_ambiguous = |mark: &&str| text.contains(*mark);
    let is_odd = |c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r');
    let has_lone_return = text.replace("\r\n", "").contains('\r');
    if text.len() > LONGEST || text.contains(is_odd) || has_lone_return {
        return false;
    }
    if ["\\", "/*!", "/*M!", "$$"].iter().any(is_ambiguous) {
        return false;
    }
    let mut is_understood = false;
    for dialect in DIALECTS {
        // A database may run the start of a text whose end it cannot parse, so the words count in each dialect.
        if !Tokenizer::new(dialect, text).tokenize().is_ok_and(|tokens| has_only_reading_words(&tokens)) {
            return false;
        }
        if let Ok(statements) = Parser::parse_sql(dialect, text) {
            if statements.is_empty() || statements.visit(&mut Reader { depth: 0 }).is_break() {
                return false;
            }
            is_understood = true;
        }
    }
    is_understood
}

/// `PRAGMA table_info(users)` and `SHOW CREATE TABLE users`, which the general rules would refuse.
fn is_a_look_at_a_table(text: &str) -> bool {
    let text = text.trim().trim_end_matches(';').to_ascii_lowercase();
    let pragmas = ["table_info", "index_list", "index_info", "foreign_key_list"];
    let in_pragma =
        |name: &&str| text.strip_prefix("pragma ")?.strip_prefix(*name)?.strip_prefix('(')?.strip_suffix(')');
    let table = pragmas.iter().find_map(in_pragma).or_else(|| text.strip_prefix("show create table "));
    table.is_some_and(|table| {
        let name = ['\'', '"', '`'].iter().find_map(|quote| table.strip_prefix(*quote)?.strip_suffix(*quote));
        name.unwrap_or(table).chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.')
    })
}

fn has_only_reading_words(tokens: &[Token]) -> bool {
    let mut count = 0;
    let mut is_at_start = true;
    for token in tokens {
        match token {
            // Not every dialect takes these for comments, or ends them in the same place.
            Token::Whitespace(
                Whitespace::SingleLineComment { comment, .. } | Whitespace::MultiLineComment(comment),
            ) if comment.contains(['\'', '"', '`', ';']) || comment.contains("/*") => return false,
            Token::Whitespace(_) => continue,
            Token::SemiColon => is_at_start = true,
            Token::LParen => {}
            Token::Word(word) if word.quote_style.is_none() => {
                if has(FORBIDDEN_WORDS, &word.value) || (is_at_start && !has(READING_VERBS, &word.value)) {
                    return false;
                }
                is_at_start = false;
            }
            Token::Assignment => return false,
            _ if is_at_start => return false,
            _ => {}
        }
        count += 1;
    }
    count <= MOST_TOKENS
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it.eq_ignore_ascii_case(word))
}

/// Stops at the first thing that may do more than read.
struct Reader {
    depth: usize,
}

fn require(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// A name with a schema or in quotes may be another function than the built-in one.
fn is_pure(function: &ObjectName) -> bool {
    has(PURE_FUNCTIONS, &function.to_string())
}

impl Visitor for Reader {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        require(matches!(
            statement,
            Statement::Query(_)
                | Statement::Explain { .. }
                | Statement::ExplainTable { .. }
                | Statement::ShowTables { .. }
                | Statement::ShowViews { .. }
                | Statement::ShowColumns { .. }
                | Statement::ShowSchemas { .. }
                | Statement::ShowDatabases { .. }
                | Statement::ShowVariable { .. }
        ))
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        require(query.locks.is_empty())
    }

    /// DuckDB reads a file whose name stands for a table.
    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<()> {
        let mut names = relation.0.iter().map(|part| part.as_ident());
        require(names.all(|name| {
            name.is_some_and(|it| it.quote_style != Some('\'') && !it.value.contains(['/', '.']))
        }))
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        require(match table {
            TableFactor::Table { name, args, .. } => args.is_none() || is_pure(name),
            TableFactor::Function { name, .. } => is_pure(name),
            TableFactor::Derived { .. } | TableFactor::NestedJoin { .. } | TableFactor::UNNEST { .. } => true,
            _ => false,
        })
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        self.depth += 1;
        let is_harmless = match expr {
            Expr::Function(function) => is_pure(&function.name),
            _ => true,
        };
        require(is_harmless && self.depth <= DEEPEST)
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
