//! Somewhere for a test's store to be, on either engine.

use tempfile::TempDir;

use super::Store;
use crate::Home;

/// Makes two tests of each `async fn(Site)`: `sqlite::NAME` and `postgres::NAME`.
macro_rules! on_both_engines {
    ($($name:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $name() {
                super::$name(super::Site::sqlite()).await;
            })*
        }

        #[cfg(feature = "postgres")]
        mod postgres {
            $(#[tokio::test]
            async fn $name() {
                super::$name(super::Site::postgres()).await;
            })*
        }
    };
}
pub(super) use on_both_engines;

/// A new data folder and, for PostgreSQL, a new database.
pub(super) struct Site {
    pub(super) folder: TempDir,
    url: Option<String>,
}

impl Site {
    pub(super) fn sqlite() -> Self {
        Self { folder: TempDir::new().unwrap(), url: None }
    }

    #[cfg(feature = "postgres")]
    pub(super) fn postgres() -> Self {
        Self { url: Some(new_database()), ..Self::sqlite() }
    }

    pub(super) fn is_sqlite(&self) -> bool {
        self.url.is_none()
    }

    /// An empty site on the same engine.
    pub(super) fn another(&self) -> Self {
        match self.url {
            #[cfg(feature = "postgres")]
            Some(_) => Self::postgres(),
            _ => Self::sqlite(),
        }
    }

    pub(super) fn home(&self) -> Home {
        Home::new(self.folder.path().join("home"))
    }

    /// The store as one more process would open it.
    pub(super) fn open(&self) -> Store {
        match &self.url {
            #[cfg(feature = "postgres")]
            Some(url) => Store::postgres(self.home(), url.parse().unwrap()),
            _ => Store::new(self.home()),
        }
    }
}

/// All tests share one server, which ends when this process does and so closes the script's stdin.
#[cfg(feature = "postgres")]
fn new_database() -> String {
    use std::io::{BufRead as _, BufReader, Write as _};
    use std::process::{Child, Command, Stdio};
    use std::sync::{LazyLock, Mutex};

    static SERVER: LazyLock<Mutex<Child>> = LazyLock::new(|| {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres"));
        Mutex::new(script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    });
    let (mut server, mut url) = (SERVER.lock().unwrap(), String::new());
    writeln!(server.stdin.as_mut().unwrap(), "database").unwrap();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
    assert!(url.starts_with("postgres://"), "scripts/postgres did not start a server");
    url
}
