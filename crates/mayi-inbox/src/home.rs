use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use mayi_core::random_id;
use mayi_core::seal::Keyring;

use crate::Error;

/// The data folder. It is made on first use, and it and its files are private to the user.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// Names the folder, without touching it.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Opens a file in the folder for reading and writing, and makes it if it is missing.
    pub fn file(&self, name: &str) -> Result<File, Error> {
        let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folder.mode(0o700);
            file.mode(0o600);
        }
        folder.recursive(true).create(&self.0).map_err(Error::at(&self.0))?;
        let path = self.0.join(name);
        file.read(true).write(true).create(true).truncate(false).open(&path).map_err(Error::at(&path))
    }

    /// Like [`Home::file`], and waits for the file's lock. Dropping the file releases it, as does any exit.
    pub async fn locked(&self, name: &str) -> Result<File, Error> {
        let (file, path) = (self.file(name)?, self.0.join(name));
        // A thread of its own, since a runtime would wait for a blocking task when it shuts down.
        let (done, locked) = tokio::sync::oneshot::channel();
        std::thread::Builder::new()
            .spawn(move || done.send(file.lock().map(|()| file)))
            .map_err(Error::at(&path))?;
        locked.await.map_err(io::Error::other).flatten().map_err(Error::at(&path))
    }

    /// Whether [`Home::key`] has made a key here.
    pub(crate) fn has_key(&self) -> bool {
        self.0.join("key").exists()
    }

    /// The folder's own key, generated on first use.
    pub(crate) async fn key(&self) -> Result<Keyring, Error> {
        let mut file = self.locked("key").await?;
        let mut read_or_make = || {
            let mut secret = String::new();
            if file.read_to_string(&mut secret)? == 0 {
                secret = random_id::<32>();
                // Half a key, left by a full disk, would be refused for ever.
                let written = file.write_all(secret.as_bytes()).and_then(|()| file.sync_all());
                written.inspect_err(|_| drop(file.set_len(0)))?;
            }
            Keyring::parse(&secret).map_err(io::Error::other)
        };
        read_or_make().map_err(Error::at(&self.0.join("key")))
    }
}
