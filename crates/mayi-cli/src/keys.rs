//! `mayi keys`.

use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use mayi_inbox::{ApiKey, Person};
use serde_json::{Value, json};

use crate::inbox::terminal::{print, printable_json, table};
use crate::inbox::view::timestamp;
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi keys create ci
  mayi keys list")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a key, and print it this once. From then on, --listen lets nobody in without a token
    #[command(after_help = "Examples:
  mayi keys create ci
  mayi keys create laptop --person me@example.com")]
    Create {
        /// Rules and the audit know its caller as key:NAME
        #[arg(value_parser = name)]
        name: String,
        /// The person that its caller acts for
        #[arg(long, value_parser = Person::name_from)]
        person: Option<String>,
    },
    /// List the keys, without their secrets
    #[command(after_help = "Examples:
  mayi keys list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Refuse a key from now on, and end its sessions
    #[command(after_help = "Examples:
  mayi keys revoke ci")]
    Revoke {
        /// The key's name
        name: String,
    },
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte));
    let fits = is_plain && (1..=64).contains(&text.len());
    fits.then(|| text.into()).ok_or("expected 1 to 64 of A-Z a-z 0-9 . _ - @")
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let store = settings::store()?;
    match args.command {
        Command::Create { name, person } => {
            let secret = store.create_api_key(&name, person.as_deref()).await?;
            let secret =
                secret.with_context(|| format!("there is a key named {name} already; revoke it first"))?;
            print(&format!("{secret}\n"))?;
            tracing::info!("this key is not shown again; its caller is key:{name}");
            let Some(person) = person else { return Ok(ExitCode::SUCCESS) };
            if store.person(&person).await?.is_some_and(|it| it.revoked) {
                tracing::warn!(
                    "the access of {person} was revoked, so the key works only once they are invited again"
                );
            }
        }
        Command::List { json: true } => {
            let keys: Value = store.api_keys().await?.iter().map(as_json).collect();
            print(&format!("{}\n", printable_json(&keys.to_string())))?;
        }
        Command::List { json: false } => {
            let rows = store.api_keys().await?.into_iter().map(|key| {
                let revoked = key.revoked_at.map(timestamp).unwrap_or_default();
                [key.name, key.person.unwrap_or_default(), timestamp(key.created_at), revoked]
            });
            print(&table(["NAME", "PERSON", "CREATED", "REVOKED"], rows))?;
        }
        Command::Revoke { name } => {
            ensure!(
                store.revoke_api_key(&name).await?,
                "no valid key is named {name:?}; see `mayi keys list`"
            );
            print(&format!("Revoked {name}.\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn as_json(key: &ApiKey) -> Value {
    let (created, revoked) = (timestamp(key.created_at), key.revoked_at.map(timestamp));
    json!({"name": key.name, "person": key.person, "created_at": created, "revoked_at": revoked})
}
