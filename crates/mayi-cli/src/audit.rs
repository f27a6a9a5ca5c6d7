//! `mayi audit`: the trail as a table, JSON or CSV, and its check.

use std::process::ExitCode;

use mayi_core::text::visible_line;
use mayi_inbox::{Record, Store};

use crate::inbox::terminal::{CUT, glimpse, print, printable_json, table};
use crate::settings;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  mayi audit
  mayi audit --csv > audit.csv
  mayi audit verify")]
pub(crate) struct Args {
    /// Print a JSON array
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
    #[command(subcommand)]
    command: Option<Command>,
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
        None if args.json => print_json(&store).await?,
        None if args.csv => print_csv(&store).await?,
        None => print_table(&store).await?,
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
async fn each(store: &Store, mut visit: impl FnMut(Record) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut after = 0;
    loop {
        let records = store.audit(after).await?;
        let Some(last) = records.last() else { return Ok(()) };
        after = last.seq;
        records.into_iter().try_for_each(&mut visit)?;
    }
}

async fn print_json(store: &Store) -> anyhow::Result<()> {
    let mut empty = true;
    each(store, |record| {
        let lead = if std::mem::take(&mut empty) { "[" } else { ",\n" };
        Ok(print(&format!("{lead}{}", printable_json(&serde_json::to_string(&record)?)))?)
    })
    .await?;
    Ok(print(if empty { "[]\n" } else { "]\n" })?)
}

async fn print_csv(store: &Store) -> anyhow::Result<()> {
    print("seq,at,question,event,kind,caller,host,server,tool,by,channel,took_ms,detail,arguments,person\n")?;
    each(store, |record| {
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

async fn print_table(store: &Store) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    each(store, |record| {
        let person = record.person.filter(|_| record.question.is_empty());
        let detail = [person, record.detail, record.arguments.as_ref().map(glimpse)].into_iter().flatten();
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
        return Ok(print("The audit has no records.\n")?);
    }
    let header = ["#", "TIME", "QUESTION", "EVENT", "SERVER", "TOOL", "BY", "CHANNEL", "TOOK", "DETAIL"];
    let is_cut = rows.iter().any(|[.., detail]| detail.ends_with(CUT));
    let hint = if is_cut { "\n`mayi audit --json` has the arguments in full.\n" } else { "" };
    Ok(print(&(table(header, rows.into_iter()) + hint))?)
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
