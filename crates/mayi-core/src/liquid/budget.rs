use std::cell::Cell;
use std::time::SystemTime;

use serde_json::Value;

use super::Step;

/// Work is counted in bytes touched, so the bound holds for time and for memory, on any machine.
const WORK: usize = 32 << 20;
/// What one step, or one value, counts as.
pub(super) const STEP: usize = 32;
const OUTPUT: usize = 1 << 20;

/// What rendering may still use. Every step is paid for, so a template stops by itself.
#[derive(Debug)]
pub struct Budget {
    work: Cell<usize>,
    output: Cell<usize>,
    pub(super) now: SystemTime,
}

impl Budget {
    /// About a million steps and 1 MiB of output. `now` is what the `date` filter makes of `"now"`.
    pub fn new(now: SystemTime) -> Self {
        Self { work: WORK.into(), output: OUTPUT.into(), now }
    }

    pub(super) fn spend(&self, work: usize) -> Step<()> {
        let left = self.work.get().checked_sub(work.saturating_add(STEP));
        self.work
            .set(left.ok_or("the template does too much work: shorten its loops, or give it less data")?);
        Ok(())
    }

    /// Pays for one pass over `value`.
    pub(super) fn touch(&self, value: &Value) -> Step<()> {
        self.spend(value.as_str().map_or(0, str::len))?;
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.touch(item)),
            Value::Object(members) => {
                members.iter().try_for_each(|(key, item)| self.spend(key.len()).and(self.touch(item)))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn write(&self, out: &mut String, text: &str) -> Step<()> {
        let left = self.output.get().checked_sub(text.len());
        self.output.set(left.ok_or("the template's output is over 1 MiB")?);
        out.push_str(text);
        Ok(())
    }
}
