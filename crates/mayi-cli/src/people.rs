//! `mayi people`: who may sign in to a team's inbox.

use std::process::ExitCode;

use anyhow::Context as _;
use mayi_inbox::{Person, Revoked, Store, Team};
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
        /// The groups that they are in from now on [default: those of their last invitation]
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// Take them out of the groups of their last invitation
        #[arg(long, conflicts_with = "groups")]
        no_groups: bool,
    },
    /// List everyone who was invited or has signed in
    #[command(after_help = "Examples:
  mayi people list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// End a person's sessions, keys and unused approvals, and keep them out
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
        Command::Invite { name, groups, no_groups } => {
            invite(&store, &name, (no_groups || !groups.is_empty()).then(|| group_names(&groups))).await?;
        }
        Command::List { json: false } => print(&list(&store.people().await?))?,
        Command::List { json: true } => {
            let people: Value = store.people().await?.iter().map(item).collect();
            print(&printable_json(&format!("{people}\n")))?;
        }
        Command::Revoke { name } => print(&revoked(&name, &store.revoke_and_count(&name).await?))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A comma separates names, but not in one from a directory, such as `cn=sre,dc=example`.
fn group_names(written: &[String]) -> Vec<String> {
    let parts = written.iter().flat_map(|text| text.split(|c| c == ',' && !text.contains('=')));
    parts.map(|name| name.trim().trim_start_matches("group:").to_owned()).collect()
}

fn revoked(name: &str, ended: &Revoked) -> String {
    let mut text = match ended.was_known {
        true => format!("Revoked {name}.\n"),
        false => {
            format!("{name} was never invited or signed in; check the spelling. The name is now barred.\n")
        }
    };
    if !ended.keys.is_empty() {
        text += &format!("Keys revoked: {}\n", ended.keys.join(", "));
    }
    for (what, count) in [
        ("Sessions ended", ended.sessions),
        ("Open questions withdrawn", ended.open_questions),
        ("Unused approvals voided", ended.unused_yeses),
        ("Votes dropped", ended.votes),
        ("Grants ended", ended.grants),
        ("Accounts at servers removed", ended.accounts),
    ] {
        if count > 0 {
            text += &format!("{what}: {count}\n");
        }
    }
    text + "Any token that names them is refused from now on.\n"
}

/// Without `groups`, they keep those that they have.
async fn invite(store: &Store, name: &str, groups: Option<Vec<String>>) -> anyhow::Result<()> {
    let team = Team::announced(store)
        .await?
        .context("no team server has used this store yet; start `mayi serve --listen` with callers set up")?;
    let before = store.invited_groups(name).await?;
    let groups = groups.unwrap_or_else(|| before.clone());
    let code = store.invite(name, &groups).await?;
    let left: Vec<_> = before.into_iter().filter(|group| !groups.contains(group)).collect();
    if !left.is_empty() {
        note(&format!("{name} is no longer in: {}.", left.join(", ")));
    }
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
