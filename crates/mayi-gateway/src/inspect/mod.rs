//! Reading what a call would do: its paths, its shell commands and its SQL. Grants and rules share these tests.
//!
//! Each says yes only to what it understands. A no costs a question, and a wrong yes runs a call unseen.

pub(crate) mod arguments;
pub(crate) mod commands;
#[cfg(test)]
mod commands_tests;
pub(crate) mod names;
pub(crate) mod paths;
mod programs;
mod shell;
pub(crate) mod sql;
#[cfg(test)]
mod sql_tests;
