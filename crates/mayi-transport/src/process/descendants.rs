//! What a signal to a process group cannot do: reach those that left the group, and tell when it is empty.

use std::fs;

use rustix::process::{Pid, Signal, kill_process, test_kill_process_group};

pub(super) struct Descendants {
    leader: Option<Pid>,
    noted: Vec<Pid>,
}

impl Descendants {
    pub(super) fn of(leader: Option<u32>) -> Self {
        Self { leader: leader.and_then(|id| Pid::from_raw(id.try_into().ok()?)), noted: Vec::new() }
    }

    /// Notes the leader's children, their children and so on. Only Linux tells.
    pub(super) fn note(&mut self) {
        let mut parents = Vec::from_iter(self.leader);
        while let Some(parent) = parents.pop() {
            let threads = fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero()));
            for thread in threads.into_iter().flatten().flatten() {
                let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                for child in children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)) {
                    parents.push(child);
                    self.noted.push(child);
                }
            }
        }
    }

    pub(super) fn signal(&self, signal: Signal) {
        for descendant in &self.noted {
            // A failure means that the process has ended already.
            let _ = kill_process(*descendant, signal);
        }
    }

    pub(super) fn any_in_group(&self) -> bool {
        self.leader.is_some_and(|leader| test_kill_process_group(leader).is_ok())
    }
}
