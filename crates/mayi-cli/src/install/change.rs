//! The change to one file: worked out first, and made once it is agreed.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::backup::{Backups, Record};
use super::entry::Wrapper;
use super::file;
use super::hosts::Host;
use super::plan::{Plan, Step};
use super::restore::without_mayi;

pub(super) struct Change {
    /// Where the config's links lead.
    pub(super) path: PathBuf,
    pub(super) steps: Vec<(String, Step)>,
    old: Option<String>,
    new: Option<String>,
    record: Option<Record>,
}

/// What a file gets besides its wrapped servers.
pub(super) struct Additions {
    pub(super) serve: bool,
    pub(super) hooks: bool,
}

impl Change {
    pub(super) fn install(config: &Path, wrapper: &Wrapper, extras: Additions) -> anyhow::Result<Self> {
        let (path, format) = (file::resolve(config)?, wrapper.host.format(config));
        let old = file::read(&path)?;
        let text = old.as_deref().unwrap_or_default();
        let mut plan = Plan::install(wrapper, config, format.read(text)?);
        if extras.serve {
            plan.add_serve(wrapper, config)?;
        }
        if extras.hooks {
            plan.add_hooks(wrapper)?;
        }
        let with = format.write(text, &plan.config)?;
        let without = match &old {
            Some(text) => without_mayi(wrapper.host, config, text, Backups::of(&path)?.record().as_ref())?,
            None => None,
        };
        Ok(Self {
            path,
            steps: plan.steps,
            old,
            new: Some(with.clone()),
            record: Some(Record { without, with }),
        })
    }

    pub(super) fn uninstall(config: &Path, host: Host) -> anyhow::Result<Self> {
        let path = file::resolve(config)?;
        let old = file::read(&path)?;
        let text = old.as_deref().unwrap_or_default();
        let steps = Plan::uninstall(host, config, host.format(config).read(text)?).steps;
        let new = without_mayi(host, config, text, Backups::of(&path)?.record().as_ref())?;
        Ok(Self { path, steps, old, new, record: None })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.iter().all(|(_, step)| matches!(step, Step::Leave(_)))
    }

    pub(super) fn has_hooks(&self) -> bool {
        self.steps.iter().any(|(_, step)| matches!(step, Step::Hooks { .. }))
    }

    /// Returns where the backup is.
    pub(super) fn make(&self) -> anyhow::Result<Option<PathBuf>> {
        ensure!(file::read(&self.path)? == self.old, "it has changed since it was read; run this again");
        // A rename would get around the file's own permissions.
        ensure!(!self.path.metadata().is_ok_and(|it| it.permissions().readonly()), "it is read-only");
        let backups = Backups::of(&self.path)?;
        let backup = self.old.as_deref().map(|text| backups.keep(text)).transpose()?;
        if let Some(record) = &self.record {
            backups.set_record(record)?;
        }
        match &self.new {
            Some(text) => file::replace(&self.path, text)?,
            None => std::fs::remove_file(&self.path)?,
        }
        Ok(backup)
    }
}
