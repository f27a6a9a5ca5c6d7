//! What is to change in one config's data.

use std::path::Path;

use anyhow::Context as _;
use serde_json::{Value, json};

use super::entry::{self, Left, Wrapper};
use super::format::Object;
use super::hooks;
use super::hosts::Host;

const SERVE_NAME: &str = "mayi";

pub(super) struct Plan {
    pub(super) config: Value,
    pub(super) steps: Vec<(String, Step)>,
}

pub(super) enum Step {
    Change {
        from: Option<Value>,
        to: Option<Value>,
    },
    /// With the command, unless the hooks are removed.
    Hooks {
        added: Option<String>,
        events: String,
    },
    Leave(Left),
}

impl Plan {
    pub(super) fn install(wrapper: &Wrapper, file: &Path, config: Value) -> Self {
        Self::each(wrapper.host, file, config, |name, entry| wrapper.wrap(name, entry).map(Some))
    }

    pub(super) fn uninstall(host: Host, file: &Path, config: Value) -> Self {
        let mut plan = Self::each(host, file, config, |_, entry| entry::unwrap(host, entry));
        plan.steps.extend(hooks::remove(host, &mut plan.config).map(|step| (hooks::NAME.into(), step)));
        plan
    }

    pub(super) fn add_hooks(&mut self, wrapper: &Wrapper) -> anyhow::Result<()> {
        let step = hooks::add(wrapper.host, &wrapper.binary, &mut self.config)?;
        self.steps.extend(step.map(|step| (hooks::NAME.into(), step)));
        Ok(())
    }

    pub(super) fn add_serve(&mut self, wrapper: &Wrapper, file: &Path) -> anyhow::Result<()> {
        let key = wrapper.host.table(file, &self.config);
        let servers = self.config.as_object_mut().map(|it| it.entry(key).or_insert_with(|| json!({})));
        let servers =
            servers.and_then(Value::as_object_mut).with_context(|| format!("{key} is not a table"))?;
        let step = match servers.get(SERVE_NAME) {
            Some(entry) if entry["args"][0] == "serve" => return Ok(()),
            Some(_) => Step::Leave("the name is taken, so `mayi serve` is not added".into()),
            None => {
                servers.insert(SERVE_NAME.into(), wrapper.serve());
                Step::Change { from: None, to: Some(wrapper.serve()) }
            }
        };
        self.steps.push((SERVE_NAME.into(), step));
        Ok(())
    }

    fn each(
        host: Host,
        file: &Path,
        mut config: Value,
        change: impl Fn(&str, &Value) -> Result<Option<Value>, Left>,
    ) -> Self {
        let mut steps = Vec::new();
        let mut visit = |servers: Option<&mut Object>, place: &str| {
            let Some(servers) = servers else { return };
            servers.retain(|name, entry| {
                let label = format!("{name}{place}");
                match change(name, entry) {
                    Ok(to) if to.as_ref() == Some(entry) => {}
                    Ok(to) => {
                        steps.push((label, Step::Change { from: Some(entry.clone()), to: to.clone() }));
                        return to.map(|to| *entry = to).is_some();
                    }
                    Err(why) => steps.push((label, Step::Leave(why))),
                }
                true
            });
        };
        let key = host.table(file, &config);
        visit(member(&mut config, key), "");
        // Claude Code keeps the servers of its "local" scope in the user's file.
        if host == Host::ClaudeCode {
            for (folder, project) in member(&mut config, "projects").into_iter().flatten() {
                visit(member(project, key), &format!(" (in {folder})"));
            }
        }
        Self { config, steps }
    }
}

fn member<'a>(value: &'a mut Value, key: &str) -> Option<&'a mut Object> {
    value.get_mut(key)?.as_object_mut()
}
