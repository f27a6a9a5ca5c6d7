//! Copies of a config. They hold its secrets, so they go in the private data folder and never into a project.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use mayi_core::Digest;
use mayi_inbox::Home;
use serde::{Deserialize, Serialize};

use super::file;
use crate::settings;

/// A config's text without mayi and with it, at the last install.
#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    /// `None` if there was no file.
    pub(super) without: Option<String>,
    pub(super) with: String,
}

pub(super) struct Backups {
    folder: Home,
    name: String,
}

impl Backups {
    pub(super) fn of(config: &Path) -> anyhow::Result<Self> {
        let place = Digest::of(&[&*config.to_string_lossy()]).to_string();
        let folder = Home::new(settings::home()?.path().join("backups").join(&place[..16]));
        Ok(Self { folder, name: config.file_name().unwrap_or_default().to_string_lossy().into() })
    }

    /// Saves a copy, and never over an earlier one.
    pub(super) fn keep(&self, text: &str) -> anyhow::Result<PathBuf> {
        let mut names = (1..u32::MAX).map(|number| format!("{}.{number}", self.name.trim_start_matches('.')));
        let name = names.find(|name| !self.folder.path().join(name).exists()).unwrap_or_default();
        self.write(&name, text)?;
        Ok(self.folder.path().join(name))
    }

    /// A record only improves the layout of what is restored, so a lost one is no error.
    pub(super) fn record(&self) -> Option<Record> {
        serde_json::from_str(&file::read(&self.folder.path().join("record")).ok()??).ok()
    }

    pub(super) fn set_record(&self, record: &Record) -> anyhow::Result<()> {
        self.write("record", &serde_json::to_string(record)?)
    }

    fn write(&self, name: &str, text: &str) -> anyhow::Result<()> {
        let mut file = self.folder.file(name)?;
        file.set_len(0)?;
        file.write_all(text.as_bytes())?;
        Ok(file.sync_all()?)
    }
}
