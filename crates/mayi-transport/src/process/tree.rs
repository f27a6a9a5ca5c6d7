//! Ending a server together with everything that it started.

use tokio::process::Child;

#[cfg(unix)]
pub(super) use self::unix::Tree;
#[cfg(windows)]
pub(super) use self::windows::Tree;

#[cfg(unix)]
mod unix {
    use std::time::Duration;

    use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

    pub(in crate::process) struct Tree {
        /// The server leads a process group of its own.
        leader: Option<Pid>,
        descendants: Vec<Pid>,
    }

    impl Tree {
        pub(in crate::process) fn of(child: &super::Child) -> Self {
            Self {
                leader: child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)),
                descendants: Vec::new(),
            }
        }

        /// Finds those that left the group, while they still have a parent. Only Linux tells.
        pub(in crate::process) fn note_descendants(&mut self) {
            let mut parents = Vec::from_iter(self.leader);
            while let Some(parent) = parents.pop() {
                let threads = std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero()));
                for thread in threads.into_iter().flatten().flatten() {
                    let children =
                        std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                    for child in children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?))
                    {
                        parents.push(child);
                        self.descendants.push(child);
                    }
                }
            }
        }

        pub(in crate::process) fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        pub(in crate::process) fn kill(&self) {
            self.signal(Signal::KILL);
        }

        pub(in crate::process) async fn gone(&self) {
            while self.leader.is_some_and(|leader| test_kill_process_group(leader).is_ok()) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }

        fn signal(&self, signal: Signal) {
            // A failure means that the process has ended already.
            let _ = self.leader.map(|leader| kill_process_group(leader, signal));
            for descendant in &self.descendants {
                let _ = kill_process(*descendant, signal);
            }
        }
    }
}

#[cfg(windows)]
mod windows {
    use win32job::{ExtendedLimitInfo, Job};

    /// Windows ends all that is in the job when its handle closes, even if mayi itself is killed.
    pub(in crate::process) struct Tree(Option<Job>);

    impl Tree {
        pub(in crate::process) fn of(child: &super::Child) -> Self {
            let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close()).ok();
            Self(
                job.filter(|job| {
                    child.raw_handle().is_some_and(|it| job.assign_process(it as isize).is_ok())
                }),
            )
        }

        pub(in crate::process) fn note_descendants(&mut self) {}

        /// Windows has no gentler way to end a console program.
        pub(in crate::process) fn terminate(&mut self) {
            self.kill();
        }

        pub(in crate::process) fn kill(&mut self) {
            drop(self.0.take());
        }

        pub(in crate::process) async fn gone(&self) {}
    }
}
