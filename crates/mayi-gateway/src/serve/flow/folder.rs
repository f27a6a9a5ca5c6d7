//! A folder of flows, followed as it is edited.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::watch;

use super::Flow;
use crate::config::files::{self, Changes, Problem};
use crate::config::{Config, LiveConfig};

type ByFile = BTreeMap<PathBuf, Arc<Flow>>;

/// The last good version of each flow.
#[derive(Clone, Debug)]
pub(crate) struct Flows(watch::Receiver<ByFile>);

impl Default for Flows {
    fn default() -> Self {
        Self::fixed(ByFile::new())
    }
}

impl Flows {
    /// Takes each file in `folder` as a tool, and follows their changes on the current runtime.
    pub(crate) fn load(folder: &Path, config: &LiveConfig) -> Result<Self, Problem> {
        let changes = Changes::of(folder);
        let (sender, receiver) = watch::channel(Self::read(folder, &config.current())?);
        tokio::spawn(follow(folder.into(), changes, config.clone(), sender));
        Ok(Self(receiver))
    }

    /// Flows that never change.
    pub(crate) fn fixed(flows: ByFile) -> Self {
        Self(watch::channel(flows).1)
    }

    pub(crate) fn all(&self) -> Vec<Arc<Flow>> {
        self.0.borrow().values().cloned().collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<Flow>> {
        self.0.borrow().values().find(|flow| flow.name == name).cloned()
    }

    /// Waits for the next change. Returns `false` if none can come.
    pub(crate) async fn changed(&mut self) -> bool {
        self.0.changed().await.is_ok()
    }

    /// The flows in `folder`, or the first thing that is wrong there.
    pub(crate) fn read(folder: &Path, config: &Config) -> Result<ByFile, Problem> {
        let (flows, problems) = read(folder, config, &ByFile::new());
        problems.into_iter().next().map_or(Ok(flows), Err)
    }
}

/// A file with a problem keeps the version that it has in `before`.
fn read(folder: &Path, config: &Config, before: &ByFile) -> (ByFile, Vec<Problem>) {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match paths {
        Ok(paths) => paths,
        Err(error) => {
            return (before.clone(), vec![Problem::in_file(folder, format!("cannot read it: {error}"))]);
        }
    };
    // Editors keep hidden copies beside a file.
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| files::is_readable(path) && !is_hidden(path));
    // A name stays with the file that has it.
    paths.sort_by_key(|path| (!before.contains_key(path), path.clone()));
    let (mut flows, mut problems) = (ByFile::new(), Vec::new());
    for path in paths {
        let flow = files::load(&path).and_then(|node| {
            let flow = Flow::read(&node, config)?;
            match flows.iter().find(|(_, other)| other.name == flow.name) {
                Some((other, _)) => {
                    Err(node.at("name").problem(format!("{} has this name too: rename one", other.display())))
                }
                None => Ok(Arc::new(flow)),
            }
        });
        let flow = flow.map_err(|problem| problems.push(problem)).ok().or_else(|| before.get(&path).cloned());
        flows.extend(flow.map(|flow| (path, flow)));
    }
    (flows, problems)
}

async fn follow(folder: PathBuf, mut changes: Changes, mut config: LiveConfig, live: watch::Sender<ByFile>) {
    let mut reported = Vec::new();
    loop {
        tokio::select! {
            () = changes.next() => {}
            true = config.changed() => {}
            () = live.closed() => return,
        }
        let before = live.borrow().clone();
        let (flows, problems) = read(&folder, &config.current(), &before);
        for problem in problems.iter().filter(|problem| !reported.contains(*problem)) {
            tracing::error!("{problem}; the last good version of this flow stays in use, if there is one");
        }
        reported = problems;
        let contents =
            |flows: &ByFile| flows.values().map(|flow| (flow.digest, flow.definition())).collect::<Vec<_>>();
        if contents(&flows) != contents(&before) {
            live.send_replace(flows);
            tracing::info!("reloaded {}", folder.display());
        }
    }
}
