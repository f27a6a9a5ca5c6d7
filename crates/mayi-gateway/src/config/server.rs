//! Which server it is.

use std::ffi::OsString;
use std::path::PathBuf;

use mayi_core::Digest;
use mayi_transport::http::Remote;

/// The server to stand in front of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Server {
    /// A program that speaks MCP on stdio.
    Command {
        /// Its name or path.
        program: OsString,
        /// Its arguments.
        args: Vec<OsString>,
        /// Variables to add to its environment.
        env: Vec<(String, String)>,
    },
    /// A server that speaks MCP over HTTP.
    Remote(Remote),
}

impl Server {
    /// Tells this server from others, across restarts. A relative path means something else in another folder.
    pub(crate) fn identity(&self, name: Option<&str>) -> String {
        let words: Vec<String> = match self {
            Self::Command { program, args, env } => {
                let folder = std::env::current_dir().unwrap_or_default().into_os_string();
                let words =
                    [&folder, program].into_iter().chain(args).map(|word| word.to_string_lossy().into());
                words.chain(env.iter().map(|(name, value)| format!("{name}={value}"))).collect()
            }
            Self::Remote(remote) => vec![remote.digest().to_string()],
        };
        Digest::of(&words.iter().map(|word| &**word).chain(name).collect::<Vec<_>>()).to_string()
    }

    /// The folders that its command line names, and then the one that it starts in.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        let Self::Command { args, .. } = self else { return Vec::new() };
        let start = std::env::current_dir().unwrap_or_default();
        // A bare word is more likely a subcommand or a package than the folder of that name.
        let is_a_path = |arg: &&OsString| arg.to_string_lossy().contains(['/', '\\', '.']);
        let named = args.iter().filter(is_a_path).map(|arg| start.join(arg)).filter(|path| path.is_dir());
        named.chain([start.clone()]).collect()
    }

    /// What to call it until it names itself.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::Command { program, .. } => {
                std::path::Path::new(program).file_name().unwrap_or(program).to_string_lossy().into()
            }
            Self::Remote(remote) => remote.label(),
        }
    }
}
