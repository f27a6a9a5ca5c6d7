//! The default config, which `mayi install` writes if there is none.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use mayi_inbox::Home;

use crate::settings;

const TEXT: &str = include_str!("mayi.toml");

/// Where it would go, unless the user has one.
pub(super) fn missing() -> Option<PathBuf> {
    settings::default_config_path().filter(|_| settings::default_config().is_none())
}

pub(super) fn write(path: &Path) -> anyhow::Result<()> {
    // Its folder may be the data folder, which must be private.
    let folder = Home::new(path.parent().context("it has no folder")?);
    let mut file = folder.file("mayi.toml")?;
    if file.metadata()?.len() == 0 {
        file.write_all(TEXT.as_bytes())?;
    }
    Ok(())
}
