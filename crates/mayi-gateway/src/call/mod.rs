//! What a host wants done, from its first request to its last response. Only this layer knows how each era is
//! asked something.
//!
//! A [`Call`] may take several of the host's requests: a retry after `input_required`, or the identical call
//! after *pending*. A [`Handler`] does the call's work as plain sequential code. The driver runs that work,
//! and answers each [`HostRequest`].

mod announced;
mod answering;
mod block;
mod caller;
mod channel;
mod deadline;
mod driver;
mod handler;
mod host;
mod inputs;
mod load;
mod not_run;
mod owner;
mod parked;
mod profile;
mod progress;
mod request;
mod response;
mod round;
mod state;
mod subscriptions;
mod target;
mod tasks;
mod waits;
mod work;

pub(crate) use self::announced::PromptAnswer;
pub(crate) use self::block::Block;
pub(crate) use self::caller::Caller;
pub(crate) use self::channel::{HostChannel, HostResponse, Posted};
pub(crate) use self::deadline::in_time_for;
pub(crate) use self::handler::Handler;
pub(crate) use self::host::{Host, LARGE_MESSAGE};
pub(crate) use self::inputs::{Attempt, Carried};
pub(crate) use self::not_run::NotRun;
pub(crate) use self::owner::Owner;
pub(crate) use self::profile::Profile;
use self::request::HostRequest;
pub(crate) use self::request::Stream;
pub(crate) use self::state::{Asking, Call};
pub(crate) use self::target::Target;
pub(crate) use self::tasks::{Tasks, undeclare as undeclare_tasks};
pub(crate) use self::waits::{InboxNote, Waiting};
