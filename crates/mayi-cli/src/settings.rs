//! Settings from the environment.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context as _;
use mayi_core::seal::Keyring;
use mayi_gateway::{Options, Remote};
use mayi_inbox::{DatabaseUrl, Home, Page, Store};

fn variable(name: &str) -> anyhow::Result<Option<String>> {
    // Not `VarError`, which quotes the value: it may be a secret.
    let text = |value: OsString| value.into_string().ok().with_context(|| format!("{name} is not UTF-8"));
    std::env::var_os(name).filter(|value| !value.is_empty()).map(text).transpose()
}

pub(crate) fn home() -> anyhow::Result<Home> {
    if let Some(path) = std::env::var_os("MAYI_HOME").filter(|path| !path.is_empty()) {
        return Ok(Home::new(path));
    }
    let folders = directories::BaseDirs::new().context("cannot find your home folder; set MAYI_HOME")?;
    Ok(Home::new(folders.data_local_dir().join("mayi")))
}

/// Where the config that applies where none is named would be. A file in an agent's project never does.
pub(crate) fn default_config_path() -> Option<PathBuf> {
    let folder = match std::env::var_os("MAYI_HOME").filter(|path| !path.is_empty()) {
        Some(home) => PathBuf::from(home),
        None => directories::BaseDirs::new()?.config_dir().join("mayi"),
    };
    Some(folder.join("mayi.toml"))
}

/// That config, if it exists.
pub(crate) fn default_config() -> Option<PathBuf> {
    let path = default_config_path()?;
    // A file that cannot be looked at may hold rules, so reading it must fail.
    let is_missing =
        |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    (!path.symlink_metadata().is_err_and(is_missing)).then_some(path)
}

/// The defaults, on the store and the page that every command uses. Nothing is opened yet.
pub(crate) fn options() -> anyhow::Result<Options> {
    let store = store()?;
    let page = page(&home()?, &store)?;
    let mut options = Options::new(store, page);
    options.keys = keys()?;
    Ok(options)
}

/// The team server at `url`, with the caller's key or token from MAYI_TOKEN.
pub(crate) fn team_server(url: &str) -> anyhow::Result<Remote> {
    let remote = Remote::new(url).context("--url")?;
    match variable("MAYI_TOKEN")? {
        Some(token) => {
            remote.with_header("Authorization", &format!("Bearer {}", token.trim())).context("MAYI_TOKEN")
        }
        None => Ok(remote),
    }
}

pub(crate) fn database_url() -> anyhow::Result<Option<DatabaseUrl>> {
    variable("MAYI_DATABASE_URL")?.map(|url| url.parse().context("MAYI_DATABASE_URL")).transpose()
}

/// The store that every command uses. Nothing is opened yet.
pub(crate) fn store() -> anyhow::Result<Store> {
    let store = match database_url()? {
        Some(url) => Store::postgres(home()?, url),
        None => Store::new(home()?),
    };
    let store = match keys()? {
        Some(keys) => store.with_keys(keys),
        None => store,
    };
    mayi_gateway::commands::vet_decisions(&store);
    Ok(store)
}

/// The same, for a command that only looks, and must not make a store where there is none.
pub(crate) fn existing_store() -> anyhow::Result<Option<Store>> {
    let exists = database_url()?.is_some() || home()?.path().join("inbox.db").exists();
    exists.then(store).transpose()
}

pub(crate) fn page(home: &Home, store: &Store) -> anyhow::Result<Page> {
    let parse = |text: String| {
        let address = text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>();
        address.with_context(|| format!("MAYI_INBOX_ADDR is {text:?}, and should look like 127.0.0.1:7391"))
    };
    let address = variable("MAYI_INBOX_ADDR")?.map(parse).transpose()?;
    Page::new(home.clone(), store.clone(), address).context("MAYI_INBOX_ADDR")
}

pub(crate) fn keys() -> anyhow::Result<Option<Keyring>> {
    variable("MAYI_KEY")?.map(|secrets| Keyring::parse(&secrets).context("MAYI_KEY")).transpose()
}
