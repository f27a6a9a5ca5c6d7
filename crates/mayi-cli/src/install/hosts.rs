//! Where each host keeps its servers.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use clap::ValueEnum;
use directories::BaseDirs;
use mayi_core::hosts::{self, HostFacts};
use serde_json::Value;

use super::format::Format;

const CODEX_HOOKS: &str = "hooks.json";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    #[value(alias = "gemini")]
    GeminiCli,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Scope {
    /// Your own config
    User,
    /// The config in the current folder
    Project,
}

impl Host {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::GeminiCli => "Gemini CLI",
        }
    }

    /// What is known of it, if its config sets how long it waits for a call.
    pub(super) fn facts(self) -> Option<HostFacts> {
        match self {
            Self::ClaudeCode => Some(hosts::CLAUDE_CODE),
            Self::Codex => Some(hosts::CODEX),
            Self::GeminiCli => Some(hosts::GEMINI_CLI),
            Self::ClaudeDesktop | Self::Cursor | Self::Vscode => None,
        }
    }

    /// As the command line has it.
    pub(super) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    pub(super) fn format(self, file: &Path) -> Format {
        if self == Self::Codex && !file.ends_with(CODEX_HOOKS) { Format::Toml } else { Format::Json }
    }

    /// The file that holds its hooks, if mayi can be one of them.
    pub(super) fn hooks_file(self, scope: Scope) -> anyhow::Result<Option<PathBuf>> {
        let Some(servers) = self.files(scope)?.into_iter().next().filter(|_| cfg!(unix)) else {
            return Ok(None);
        };
        Ok(match (self, scope) {
            (Self::ClaudeCode, Scope::User) if moved_to("CLAUDE_CONFIG_DIR").is_some() => {
                Some(servers.with_file_name("settings.json"))
            }
            (Self::ClaudeCode, Scope::User) => Some(servers.with_file_name(".claude").join("settings.json")),
            // This one is not committed, and the hooks name this machine's mayi.
            (Self::ClaudeCode, Scope::Project) => {
                Some(servers.with_file_name(".claude").join("settings.local.json"))
            }
            (Self::Codex, _) => Some(servers.with_file_name(CODEX_HOOKS)),
            (Self::GeminiCli, _) => Some(servers),
            (Self::ClaudeDesktop | Self::Cursor | Self::Vscode, _) => None,
        })
    }

    /// Whether an entry names its transport in `type`.
    pub(super) fn wants_type(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Vscode)
    }

    /// The key of the table of servers. VS Code also reads files in the other hosts' format.
    pub(super) fn table(self, file: &Path, config: &Value) -> &'static str {
        let is_portable = config.get("mcpServers").is_some()
            || file.ends_with(".mcp.json")
            || file.ends_with("mcp-config.json");
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode if config.get("servers").is_some() || !is_portable => "servers",
            _ => "mcpServers",
        }
    }

    /// The files that it may read. The first is the one to make if there is none.
    pub(super) fn files(self, scope: Scope) -> anyhow::Result<Vec<PathBuf>> {
        match scope {
            Scope::User => Ok(self.user_files(&BaseDirs::new().context("cannot find your home folder")?)),
            Scope::Project => self.project_files(&std::env::current_dir()?),
        }
    }

    fn user_files(self, folders: &BaseDirs) -> Vec<PathBuf> {
        // `config_dir` is ~/.config on Linux, ~/Library/Application Support on macOS and %APPDATA% on Windows.
        let (home, apps) = (folders.home_dir(), folders.config_dir());
        let moved = |variable, usual: PathBuf| moved_to(variable).unwrap_or(usual);
        match self {
            Self::ClaudeCode => vec![moved("CLAUDE_CONFIG_DIR", home.into()).join(".claude.json")],
            Self::ClaudeDesktop => {
                let packaged = if cfg!(windows) { packaged_claude(folders.data_local_dir()) } else { vec![] };
                let apps = packaged.into_iter().chain([apps.into()]);
                apps.map(|apps| apps.join("Claude").join("claude_desktop_config.json")).collect()
            }
            Self::Codex => vec![moved("CODEX_HOME", home.join(".codex")).join("config.toml")],
            Self::Cursor => vec![home.join(".cursor").join("mcp.json")],
            Self::Vscode => vec![
                apps.join("Code").join("User").join("mcp.json"),
                moved("COPILOT_HOME", home.join(".copilot")).join("mcp-config.json"),
            ],
            Self::GeminiCli => {
                vec![moved("GEMINI_CLI_HOME", home.into()).join(".gemini").join("settings.json")]
            }
        }
    }

    fn project_files(self, project: &Path) -> anyhow::Result<Vec<PathBuf>> {
        Ok(match self {
            Self::ClaudeCode => vec![project.join(".mcp.json")],
            Self::ClaudeDesktop => bail!("Claude Desktop has no config for a project"),
            Self::Codex => vec![project.join(".codex").join("config.toml")],
            Self::Cursor => vec![project.join(".cursor").join("mcp.json")],
            Self::Vscode => vec![project.join(".vscode").join("mcp.json"), project.join(".mcp.json")],
            Self::GeminiCli => vec![project.join(".gemini").join("settings.json")],
        })
    }
}

/// The folder that a host's variable names in place of its usual one.
fn moved_to(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Windows gives an app that came as an MSIX package an %APPDATA% of its own.
fn packaged_claude(local_app_data: &Path) -> Vec<PathBuf> {
    let packages = std::fs::read_dir(local_app_data.join("Packages")).into_iter().flatten().flatten();
    packages
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache").join("Roaming"))
        .collect()
}
