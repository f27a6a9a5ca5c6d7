//! Starting and ending a server on Windows.

use std::collections::BTreeMap;
use std::ffi::OsString;

use tokio::process::Child;
use win32job::{ExtendedLimitInfo, Job};

/// Windows itself tries only `.exe`, and `npx` is `npx.cmd`.
pub(super) fn locate(program: &str, env: &BTreeMap<&str, &str>) -> OsString {
    let own = env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own.map(|(_, path)| path.into()).or_else(|| std::env::var_os("PATH"));
    let found = which::which_in(program, path, std::env::current_dir().unwrap_or_default());
    found.map_or_else(|_| program.into(), OsString::from)
}

/// Ends the child and all that it starts when dropped. Killing the child of a `.cmd` would end only `cmd.exe`.
pub(super) fn job(child: &Child) -> Option<Job> {
    let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close()).ok()?;
    job.assign_process(child.raw_handle()? as isize).ok().map(|()| job)
}
