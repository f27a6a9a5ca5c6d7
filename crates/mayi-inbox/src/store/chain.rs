//! Writing the audit's records, each hashed together with the one before.

use mayi_core::Digest;

use super::activity::CALLS;
use super::db::{EngineTx, On, Param, insert_rows, query};
use super::{Head, Record};
use crate::Error;

/// A record that has no place in the chain yet.
pub(super) struct Unwritten {
    pub(super) record: Record,
    /// The values of its row in [`CALLS`], after the record's number.
    pub(super) call: Option<Vec<Param>>,
}

/// Adds the records of all the transactions that are committed together.
pub(super) async fn extend(tx: &mut EngineTx, unwritten: Vec<Unwritten>) -> Result<(), Error> {
    if unwritten.is_empty() {
        return Ok(());
    }
    let mut head = read_head(&mut *tx).await?;
    let (mut records, mut calls) = (Vec::new(), Vec::new());
    for Unwritten { record, call } in unwritten {
        let seq = head.seq + 1;
        let text = serde_json::to_string(&Record { seq, ..record })?;
        head = Head { seq, hash: link(&head.hash, &text) };
        records.push(vec![seq.into(), text.into(), head.hash.as_str().into()]);
        if let Some(mut values) = call {
            values.insert(0, seq.into());
            calls.push(values);
        }
    }
    insert_rows(tx, "audit (seq, record, hash)", records).await?;
    insert_rows(tx, CALLS, calls).await?;
    query("UPDATE audit_head SET seq = $1, hash = $2")
        .bind(head.seq)
        .bind(head.hash)
        .execute(tx)
        .await
        .map(drop)
}

pub(super) async fn read_head(on: impl Into<On<'_>>) -> Result<Head, Error> {
    let row = query("SELECT seq, hash FROM audit_head").one(on).await?;
    Ok(Head { seq: row.get("seq")?, hash: row.get("hash")? })
}

pub(super) fn link(previous: &str, record: &str) -> String {
    Digest::of(&[previous, record]).to_string()
}
