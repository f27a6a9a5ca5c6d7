//! Giving back a config's original bytes, together with what the user has changed since.

use std::path::Path;

use super::backup::Record;
use super::format::pruned;
use super::hosts::Host;
use super::plan::Plan;

/// `text` without mayi. `None` means that the file exists only because of it.
///
/// The entries themselves decide the data. The record adds what data cannot tell, such as quoting and spacing.
pub(super) fn without_mayi(
    host: Host,
    file: &Path,
    text: &str,
    record: Option<&Record>,
) -> anyhow::Result<Option<String>> {
    let format = host.format(file);
    let undo = |text| format.write(text, &Plan::uninstall(host, file, format.read(text)?).config);
    let undone = undo(text)?;
    let Some(Record { without, with }) = record.filter(|_| undone != text) else { return Ok(Some(undone)) };
    if text == with {
        return Ok(without.clone());
    }
    let original = without.as_deref().unwrap_or_default();
    let wanted = pruned(format.read(&undone)?);
    let merges = [diffy::merge(with, text, original), diffy::merge(&undo(with)?, &undone, original)];
    let is_right = |merged: &String| format.read(merged).is_ok_and(|data| pruned(data) == wanted);
    Ok(Some(merges.into_iter().flatten().find(is_right).unwrap_or(undone)))
}
