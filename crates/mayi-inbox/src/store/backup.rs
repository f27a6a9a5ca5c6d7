//! A copy of a SQLite store, made while it is in use.

use std::fs::OpenOptions;
use std::path::Path;

use super::db::{query, sqlite};
use super::{Head, Place, Store};
use crate::{Error, Home};

impl Store {
    /// Copies the store into a new file, by way of the empty folder `scratch`. Returns the verified end of the
    /// copy's audit.
    #[doc(hidden)]
    pub async fn back_up(&self, file: &Path, scratch: &Home) -> Result<Head, Error> {
        let Place::Folder(home) = &self.0.place else {
            return Err(Error::Forbidden(
                "this store is in PostgreSQL: back it up with pg_dump, and keep MAYI_KEY",
            ));
        };
        let original = home.path().join(sqlite::FILE);
        std::fs::metadata(&original).map_err(Error::at(&original))?;
        // Its first file makes the folder, which is private.
        drop(scratch.file("key")?);
        self.copy_into(&scratch.path().join(sqlite::FILE)).await?;

        // The original may use these after the copy was made, and a restored store would then run them again.
        let copy = Store::new(scratch.clone());
        let unused = query(
            "SELECT id FROM questions WHERE kind = 'approval' AND status = 'accepted' AND live_until IS NOT NULL",
        );
        for row in unused.all(copy.db().await?).await? {
            copy.withdraw(&row.get::<String>("id")?).await?;
        }
        let head = copy.verify_audit().await?;
        copy.copy_into(file).await?;
        Ok(head)
    }

    async fn copy_into(&self, file: &Path) -> Result<(), Error> {
        // A relative path that starts with `file:` would be read as a URI.
        let path = std::path::absolute(file).map_err(Error::at(file))?;
        // Made first, so that it is private and replaces nothing. SQLite takes an empty file.
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let made = options.write(true).create_new(true).open(file).map_err(Error::at(file))?;
        let copying = async {
            query("VACUUM INTO $1").bind(path.to_string_lossy().as_ref()).execute(self.db().await?).await?;
            made.sync_all().map_err(Error::at(file))
        };
        // Half a copy must not pass for a backup.
        copying.await.inspect_err(|_| drop(std::fs::remove_file(file)))
    }
}
