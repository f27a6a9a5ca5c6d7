//! `mayi audit`: the trail as a table, JSON or CSV, and its check.

use std::process::ExitCode;

use jiff::Timestamp;
use mayi_core::text::visible_line;
use mayi_gateway::commands::time_span;
use mayi_inbox::{Record, Store};
use wildmatch::WildMatch;

use crate::inbox::terminal::{CUT, glimpse, print, printable_json, table};
use crate::settings;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  mayi audit
  mayi audit --since 1d --server files --outcome failed
  mayi audit --csv > audit.csv
  mayi audit verify")]
pub(crate) struct Args {
    /// Print a JSON array
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
struct Filter {
    /// Only records since then: an age such as 2h or 7d, a day in UTC such as 2026-01-31, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only records about this server
    #[arg(long, value_name = "GLOB")]
    server: Option<String>,
    /// Only records about this tool
    #[arg(long, value_name = "GLOB")]
    tool: Option<String>,
    /// Only records of how a call ended, or of how a question did
    #[arg(long, value_parser = OUTCOMES)]
    outcome: Option<String>,
}

const OUTCOMES: [&str; 9] = [
    "succeeded",
    "failed",
    "unknown",
    "blocked",
    "approved",
    "answered",
    "declined",
    "cancelled",
    "unanswered",
];

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = time_span(text).ok().map(|age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN));
    let given = || text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
    ago.or_else(given)
        .ok_or("expected an age such as 2h or 7d, a day such as 2026-01-31, or an RFC 3339 time")
}

impl Filter {
    fn matches(&self, record: &Record) -> bool {
        let fits = |glob: &Option<String>, name: Option<&str>| {
            glob.as_ref().is_none_or(|glob| name.is_some_and(|name| WildMatch::new(glob).matches(name)))
        };
        let outcome = record.outcome.map_or_else(|| record.event.to_string(), |it| it.to_string());
        self.since.is_none_or(|since| record.at.parse::<Timestamp>().is_ok_and(|at| at >= since))
            && fits(&self.server, Some(&record.server))
            && fits(&self.tool, record.tool.as_deref())
            && self.outcome.as_ref().is_none_or(|wanted| *wanted == outcome)
    }

    fn is_given(&self) -> bool {
        self.since.is_some() || self.server.is_some() || self.tool.is_some() || self.outcome.is_some()
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check that no record was edited or removed
    #[command(after_help = "Examples:
  mayi audit verify")]
    Verify,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let store = settings::store()?;
    match args.command {
        Some(Command::Verify) => verify(&store).await?,
        None if args.json => print_json(&store, &args.filter).await?,
        None if args.csv => print_csv(&store, &args.filter).await?,
        None => print_table(&store, &args.filter).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn verify(store: &Store) -> anyhow::Result<()> {
    let head = store.verify_audit().await?;
    let start = match store.audit_start().await?.seq {
        0 => String::new(),
        pruned => format!("Records up to {pruned} were pruned.\n"),
    };
    Ok(print(&match head.seq {
        0 => "The audit is intact and has no records.\n".into(),
        last => format!("The audit is intact up to record {last}.\n{start}Head: {}\n", head.hash),
    })?)
}

/// Visits the records oldest first, without holding all their arguments in memory.
async fn each(
    store: &Store,
    filter: &Filter,
    mut visit: impl FnMut(Record) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut after = 0;
    loop {
        let records = store.audit(after).await?;
        let Some(last) = records.last() else { return Ok(()) };
        after = last.seq;
        records.into_iter().filter(|record| filter.matches(record)).try_for_each(&mut visit)?;
    }
}

async fn print_json(store: &Store, filter: &Filter) -> anyhow::Result<()> {
    let mut empty = true;
    each(store, filter, |record| {
        let lead = if std::mem::take(&mut empty) { "[" } else { ",\n" };
        Ok(print(&format!("{lead}{}", printable_json(&serde_json::to_string(&record)?)))?)
    })
    .await?;
    Ok(print(if empty { "[]\n" } else { "]\n" })?)
}

async fn print_csv(store: &Store, filter: &Filter) -> anyhow::Result<()> {
    print(
        "seq,at,question,event,kind,caller,host,server,tool,by,channel,took_ms,detail,arguments,person,outcome\n",
    )?;
    each(store, filter, |record| {
        let cells = [
            record.seq.to_string(),
            record.at,
            record.question,
            record.event.to_string(),
            record.kind,
            record.caller,
            record.host,
            record.server,
            cell(record.tool),
            cell(record.by),
            cell(record.channel),
            cell(record.took_ms),
            cell(record.detail),
            printable_json(&cell(record.arguments)),
            cell(record.person),
            cell(record.outcome),
        ];
        // Quoting all text keeps a cell whole in spreadsheets that split at semicolons.
        let mut row = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(vec![]);
        row.write_record(cells.iter().map(|text| inert(text)))?;
        Ok(print(&String::from_utf8(row.into_inner()?)?)?)
    })
    .await
}

/// Text that a spreadsheet will not run as a formula.
fn inert(text: &str) -> String {
    let text = visible_line(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text.into() }
}

async fn print_table(store: &Store, filter: &Filter) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    each(store, filter, |record| {
        let person = record.person.filter(|_| record.question.is_empty());
        let outcome = record.outcome.map(|it| it.to_string());
        let detail =
            [outcome, person, record.detail, record.arguments.as_ref().map(glimpse)].into_iter().flatten();
        rows.push([
            record.seq.to_string(),
            record.at,
            record.question,
            record.event.to_string(),
            record.server,
            cell(record.tool),
            cell(record.by),
            cell(record.channel),
            cell(record.took_ms.map(|ms| format!("{:.1} s", ms as f64 / 1e3))),
            detail.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; "),
        ]);
        Ok(())
    })
    .await?;
    if rows.is_empty() {
        return Ok(print(if filter.is_given() {
            "No record matches.\n"
        } else {
            "The audit has no records.\n"
        })?);
    }
    let header = ["#", "TIME", "QUESTION", "EVENT", "SERVER", "TOOL", "BY", "CHANNEL", "TOOK", "DETAIL"];
    let is_cut = rows.iter().any(|[.., detail]| detail.ends_with(CUT));
    let hint = if is_cut { "\n`mayi audit --json` has the arguments in full.\n" } else { "" };
    Ok(print(&(table(header, rows.into_iter()) + hint))?)
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
