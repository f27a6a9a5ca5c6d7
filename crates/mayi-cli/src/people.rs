//! `mayi people`: who may sign in to a team's inbox.

use std::process::ExitCode;

use anyhow::Context as _;
use mayi_inbox::{Person, Store, Team};
use serde_json::{Value, json};

use crate::inbox::terminal::{note, print, printable_json, table};
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi people invite dev@example.com --group sre
  mayi people list")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a link that signs a person in, once and within a week
    #[command(after_help = "Examples:
  mayi people invite dev@example.com --group sre")]
    Invite {
        /// Their email address, or a handle
        name: String,
        /// A group that they are in; those of an earlier invitation are replaced
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
    },
    /// List everyone who was invited or has signed in
    #[command(after_help = "Examples:
  mayi people list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Sign a person out everywhere, and keep them out
    #[command(after_help = "Examples:
  mayi people revoke dev@example.com")]
    Revoke {
        /// Their name, as `list` shows it
        name: String,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let store = settings::store()?;
    match args.command {
        Command::Invite { name, groups } => invite(&store, &name, &groups).await?,
        Command::List { json: false } => print(&list(&store.people().await?))?,
        Command::List { json: true } => {
            let people: Value = store.people().await?.iter().map(item).collect();
            print(&printable_json(&format!("{people}\n")))?;
        }
        Command::Revoke { name } => print(&match store.revoke_person(&name).await? {
            true => format!("Revoked {name}.\n"),
            false => format!(
                "{name} was never invited or signed in; check the spelling. The name is now barred.\n"
            ),
        })?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn invite(store: &Store, name: &str, groups: &[String]) -> anyhow::Result<()> {
    let team = Team::announced(store)
        .await?
        .context("no team server has used this store yet; start `mayi serve --listen` with callers set up")?;
    let code = store.invite(name, groups).await?;
    note(&format!("Send this link to {name} alone. It works once, within a week."));
    Ok(print(&format!("{}\n", team.invitation_link(&code)))?)
}

fn list(people: &[Person]) -> String {
    if people.is_empty() {
        return "Nobody was invited or has signed in.\n".into();
    }
    let row = |person: &Person| {
        [
            person.name.clone(),
            state(person).into(),
            signed_in_at(person).unwrap_or_default(),
            person.groups.join(", "),
        ]
    };
    table(["NAME", "STATE", "LAST SIGN-IN", "GROUPS"], people.iter().map(row))
}

fn item(person: &Person) -> Value {
    json!({"name": person.name, "state": state(person), "groups": person.groups, "signed_in_at": signed_in_at(person)})
}

fn state(person: &Person) -> &'static str {
    match person.signed_in_at {
        _ if person.revoked => "revoked",
        Some(_) => "active",
        None => "invited",
    }
}

fn signed_in_at(person: &Person) -> Option<String> {
    Some(format!("{:.0}", jiff::Timestamp::try_from(person.signed_in_at?).ok()?))
}
