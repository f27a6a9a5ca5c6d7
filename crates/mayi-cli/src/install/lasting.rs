//! A lasting copy of this binary. `npx` and `uvx` run it from a cache, which may be emptied at any time.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context as _;

use crate::settings;

/// The binary that a host's config is to name.
pub(super) struct Binary {
    pub(super) path: PathBuf,
    /// What must be copied there first.
    source: Option<PathBuf>,
}

impl Binary {
    pub(super) fn find() -> anyhow::Result<Self> {
        let own = std::env::current_exe().context("cannot find this binary's path")?;
        if !is_in_cache(&own) {
            return Ok(Self { path: own, source: None });
        }
        // No grant covers the data folder, so an agent cannot replace its gate unasked.
        let folder = std::path::absolute(settings::home()?.path())?.join("bin");
        let path = folder.join(format!("mayi{}", std::env::consts::EXE_SUFFIX));
        let is_same = fs::read(&path).is_ok_and(|copy| fs::read(&own).is_ok_and(|own| own == copy));
        let source = (!is_same && !is_newer(&path)).then_some(own);
        Ok(Self { path, source })
    }

    /// What [`Binary::put_in_place`] would do, unless that is nothing.
    pub(super) fn describe(&self) -> Option<String> {
        self.source.as_ref()?;
        let path = self.path.display();
        Some(if self.path.exists() {
            format!("{path} will be updated to this mayi, version {}.\n", env!("CARGO_PKG_VERSION"))
        } else {
            format!(
                "This mayi runs from a cache, so it will be copied to {path}.\n\
                 Add that folder to your PATH to run it as `mayi`.\n"
            )
        })
    }

    pub(super) fn put_in_place(&self) -> anyhow::Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        replace(&self.path, source).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// `_npx` is npm's folder, and `archive-v0` is uv's. Other runners keep theirs among the user's caches.
fn is_in_cache(binary: &Path) -> bool {
    let mut folders = binary.iter().filter_map(|folder| folder.to_str());
    folders.any(|folder| matches!(folder, "_npx" | ".cache" | "Caches") || folder.starts_with("archive-v"))
}

/// A cache may hold an old mayi, which could not open the store of a newer one.
fn is_newer(copy: &Path) -> bool {
    let Ok(output) = Command::new(copy).arg("--version").output() else { return false };
    let text = String::from_utf8_lossy(&output.stdout);
    numbers(text.trim_start_matches("mayi ")) > numbers(env!("CARGO_PKG_VERSION"))
}

fn numbers(version: &str) -> Vec<u64> {
    version.trim().split(['.', '-']).map_while(|number| number.parse().ok()).collect()
}

/// In one step, since hosts may be running the old copy or be about to start it.
fn replace(path: &Path, source: &Path) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut builder = DirBuilder::new();
    // This may make the data folder, which must be private.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut new = tempfile::Builder::new().prefix(".mayi-").tempfile_in(folder)?;
    io::copy(&mut File::open(source)?, &mut new)?;
    new.as_file().set_permissions(fs::metadata(source)?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_is_told_from_an_installation() {
        for (binary, expected) in [
            ("/home/a/.npm/_npx/0f3c/node_modules/mayi-mcp-linux-x64/mayi", true),
            ("/var/uv/archive-v0/Xy3/bin/mayi", true),
            ("/Users/a/Library/Caches/pipx/9d1/bin/mayi", true),
            ("/home/a/.local/share/uv/tools/mayi-mcp/bin/mayi", false),
            ("/usr/lib/node_modules/mayi-mcp-linux-x64/mayi", false),
            ("/home/a/mayi/target/release/mayi", false),
        ] {
            assert_eq!(is_in_cache(Path::new(binary)), expected, "{binary}");
        }
    }

    #[test]
    fn versions_are_compared_by_number() {
        assert!(numbers("0.10.0\n") > numbers("0.9.3"));
        assert!(numbers("not a version") < numbers("0.1.0"));
    }
}
