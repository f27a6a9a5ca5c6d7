//! `mayi completions`.

use std::process::ExitCode;

use clap_complete::Shell;

use crate::inbox::terminal::print;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi completions bash > ~/.local/share/bash-completion/completions/mayi
  mayi completions zsh > ~/.zfunc/_mayi
  mayi completions fish > ~/.config/fish/completions/mayi.fish")]
pub(crate) struct Args {
    /// The shell to write for
    shell: Shell,
}

pub(crate) fn run(args: &Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // Not straight to stdout: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "mayi", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
