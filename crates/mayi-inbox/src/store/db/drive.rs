//! Whether a folder is on another machine's drive. SQLite's log needs memory that processes share, and locks
//! that work.

use std::path::{Component, Path, Prefix};

const NETWORK: [&str; 10] =
    ["nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "9p", "fuse.sshfs", "virtiofs"];

/// The kind of drive, if it is known to be such a one.
pub(super) fn network_kind(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    match folder.components().next()? {
        Component::Prefix(start) => {
            matches!(start.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)).then(|| "a share".into())
        }
        _ => kind_of(&folder).filter(|kind| NETWORK.contains(&kind.as_str())),
    }
}

#[cfg(target_os = "macos")]
fn kind_of(folder: &Path) -> Option<String> {
    let name = rustix::fs::statfs(folder).ok()?.f_fstypename;
    Some(name.iter().take_while(|c| **c != 0).map(|c| char::from(c.unsigned_abs())).collect())
}

#[cfg(not(target_os = "macos"))]
fn kind_of(folder: &Path) -> Option<String> {
    kind_in(&std::fs::read_to_string("/proc/self/mounts").ok()?, folder)
}

/// Of the mounts that hold a folder, the innermost counts, and then the latest.
#[cfg(not(target_os = "macos"))]
fn kind_in(mounts: &str, folder: &Path) -> Option<String> {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (place, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        folder.starts_with(&place).then_some((place.len(), kind))
    });
    holding.max_by_key(|(depth, _)| *depth).map(|(_, kind)| kind.into())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_on_its_innermost_mount() {
        let mounts =
            "/dev/a / ext4 rw 0 0\nnas:/h /my\\040home nfs4 rw 0 0\n/dev/b /my\\040home/local ext4 rw 0 0";
        let kinds =
            ["/my home/mayi", "/my home/local/mayi", "/my homes"].map(|it| kind_in(mounts, Path::new(it)));
        assert_eq!(kinds.map(Option::unwrap), ["nfs4", "ext4", "ext4"]);
    }
}
