//! Which gateways run on this data folder. Each holds a lock on a file, which any exit releases.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::PathBuf;

use mayi_inbox::Home;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Gateway {
    pub(crate) pid: u32,
    /// `wrap` or `serve`.
    pub(crate) command: String,
    /// Never the server's command line, which may hold a secret.
    pub(crate) name: Option<String>,
    pub(crate) folder: PathBuf,
    pub(crate) config: Option<PathBuf>,
    pub(crate) started_at: String,
}

/// The entry is there until this is dropped.
pub(crate) struct Entry {
    path: PathBuf,
    _locked: File,
}

fn folder(home: &Home) -> Home {
    Home::new(home.path().join("running"))
}

impl Gateway {
    pub(crate) fn register(&self, home: &Home) -> anyhow::Result<Entry> {
        // This also removes what killed processes have left.
        list(home);
        // Locked before it has the name that others look for, so that they cannot take it for such a leftover.
        let (folder, id) = (folder(home), mayi_core::random_id::<8>());
        let mut file = folder.file(&id)?;
        file.lock_shared()?;
        let entry = Entry { path: folder.path().join(format!("{id}.json")), _locked: file.try_clone()? };
        let written = file.write_all(serde_json::to_string(self)?.as_bytes());
        fs::rename(folder.path().join(&id), &entry.path)?;
        written?;
        Ok(entry)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Oldest first.
pub(crate) fn list(home: &Home) -> Vec<Gateway> {
    let mut running = Vec::<Gateway>::new();
    let paths = fs::read_dir(folder(home).path()).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "json")) {
        let Ok(file) = File::open(&path) else { continue };
        if file.try_lock().is_ok() {
            let _ = fs::remove_file(&path);
        } else {
            running.extend(serde_json::from_reader(std::io::BufReader::new(file)));
        }
    }
    running.sort_by(|a, b| a.started_at.cmp(&b.started_at));
    running
}
