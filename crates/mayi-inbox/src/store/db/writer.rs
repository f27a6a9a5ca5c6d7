//! Group commit. The transactions that wait in one process run one after another inside a single one of the
//! engine's, so they share its lock and its wait for the disk. None is reported as committed before that is.
//!
//! A task of its own does the work, so a transaction that is cancelled halfway costs the others nothing.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{Engine, EngineTx, Output, Query, query};
use crate::Error;
use crate::serving::slow;
use crate::store::Record;
use crate::store::chain::{self, Unwritten};
use crate::sync::lock;

/// PostgreSQL gets slow past 64 savepoints in one transaction.
const MOST_MEMBERS: usize = 60;
/// Once a group is this old, it takes no more members.
const GATHERING: Duration = Duration::from_millis(20);
/// How long a member may do nothing while it has its turn.
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// After waiting this long for the write lock, its holder is taken to be stuck.
const LOCKED_OUT: Duration = Duration::from_millis(500);

type Reply<T> = oneshot::Sender<Result<T, Error>>;
/// Cancelled when a group has been committed or has failed.
type GroupEnd = CancellationToken;

pub(super) struct Writer {
    pub(super) engine: Engine,
    /// `None` while no task serves it.
    queue: Mutex<Option<VecDeque<Turn>>>,
    is_locked_out: watch::Sender<bool>,
    /// A group in which somebody has seen changes that are not committed yet.
    seen_early: Mutex<Option<GroupEnd>>,
}

struct Turn {
    /// Gets the group's end if there are changes in it already.
    started: Reply<Option<GroupEnd>>,
    steps: mpsc::UnboundedReceiver<Step>,
}

enum Step {
    Run(Query, Reply<Output>),
    Commit { records: Vec<Unwritten>, announces: bool, done: Reply<()> },
}

/// A write transaction. Only one runs at a time across all processes. Dropping it rolls it back.
pub(in crate::store) struct Tx {
    writer: Arc<Writer>,
    steps: mpsc::UnboundedSender<Step>,
    records: Vec<Unwritten>,
    earlier_changes: Option<GroupEnd>,
}

/// The members that have asked to be committed.
#[derive(Default)]
struct Group {
    waiting: Vec<Reply<()>>,
    records: Vec<Unwritten>,
    announces: bool,
}

fn lost() -> Error {
    Error::Unavailable("a transaction was cut off".into())
}

impl Tx {
    pub(super) async fn run(&mut self, query: Query) -> Result<Output, Error> {
        let (reply, output) = oneshot::channel();
        self.steps.send(Step::Run(query, reply)).map_err(|_| lost())?;
        output.await.map_err(|_| lost())?
    }

    /// Adds a record to the audit, when this commits.
    pub(in crate::store) fn record(&mut self, record: Record) {
        self.records.push(Unwritten { record, call: None });
    }

    /// The same, for a record that may come with a line in the list of calls.
    pub(in crate::store) fn record_with_call(&mut self, record: Unwritten) {
        self.records.push(record);
    }

    /// Commits a change that nobody waits for. `Store::commit` also wakes the watchers.
    pub(in crate::store) async fn commit(self) -> Result<(), Error> {
        self.finish(false).await
    }

    /// Commits, and tells the other processes.
    pub(in crate::store) async fn commit_and_announce(self) -> Result<(), Error> {
        self.finish(true).await
    }

    async fn finish(mut self, announces: bool) -> Result<(), Error> {
        let ((done, committed), records) = (oneshot::channel(), std::mem::take(&mut self.records));
        self.earlier_changes = None;
        self.steps.send(Step::Commit { records, announces, done }).map_err(|_| lost())?;
        committed.await.map_err(|_| lost())?
    }
}

impl Drop for Tx {
    /// Its caller may go on to read what it has seen here, such as the question that it has joined.
    fn drop(&mut self) {
        if let Some(end) = self.earlier_changes.take() {
            *lock(&self.writer.seen_early) = Some(end);
        }
    }
}

/// The right to serve the queue. If its task goes with its runtime, the next transaction starts another.
struct Serving(Option<Arc<Writer>>);

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some(writer) = &self.0 {
            *lock(&writer.queue) = None;
        }
    }
}

impl Serving {
    async fn run(mut self) {
        while let Some(writer) = &self.0 {
            writer.serve_group().await;
            if lock(&writer.queue).take_if(|queue| queue.is_empty()).is_some() {
                self.0 = None;
            }
        }
    }
}

impl Writer {
    pub(super) fn new(engine: Engine) -> Arc<Self> {
        let (queue, is_locked_out, seen_early) = Default::default();
        Arc::new(Self { engine, queue, is_locked_out, seen_early })
    }

    pub(super) async fn read(&self, query: Query) -> Result<Output, Error> {
        let seen_early = lock(&self.seen_early).clone();
        if let Some(end) = seen_early {
            end.cancelled().await;
        }
        self.engine.run(query).await
    }

    pub(super) async fn begin(self: &Arc<Self>) -> Result<Tx, Error> {
        let ((started, start), (steps, receiver)) = (oneshot::channel(), mpsc::unbounded_channel());
        let is_first = {
            let mut queue = lock(&self.queue);
            let is_first = queue.is_none();
            queue.get_or_insert_default().push_back(Turn { started, steps: receiver });
            is_first
        };
        if is_first {
            tokio::spawn(slow(Serving(Some(self.clone())).run()));
        }
        let earlier_changes = start.await.map_err(|_| lost())??;
        Ok(Tx { writer: self.clone(), steps, records: Vec::new(), earlier_changes })
    }

    /// Completes while the write lock is not to be had.
    pub(super) async fn locked_out(&self) {
        let _ = self.is_locked_out.subscribe().wait_for(|is_so| *is_so).await;
    }

    fn next_turn(&self) -> Option<Turn> {
        lock(&self.queue).as_mut()?.pop_front()
    }

    async fn take_lock(&self) -> Result<EngineTx, Error> {
        let mut beginning = pin!(self.engine.begin());
        let tx = match timeout(LOCKED_OUT, &mut beginning).await {
            Ok(tx) => tx,
            Err(_) => {
                self.is_locked_out.send_replace(true);
                beginning.await
            }
        };
        self.is_locked_out.send_if_modified(std::mem::take);
        tx
    }

    async fn serve_group(&self) {
        let mut tx = match self.take_lock().await {
            Ok(tx) => tx,
            // All fail together, or each would wait as long again.
            Err(error) => {
                while let Some(turn) = self.next_turn() {
                    let _ = turn.started.send(Err(error.repeated()));
                }
                return;
            }
        };
        let (mut group, end) = (Group::default(), GroupEnd::new());
        let _ends = end.clone().drop_guard();
        let mut result = self.gather(&mut tx, &mut group, &end).await;
        if result.is_ok() && !group.waiting.is_empty() {
            result = match chain::extend(&mut tx, group.records).await {
                Ok(()) => tx.commit(group.announces).await,
                failure => failure,
            };
        }
        for done in group.waiting {
            let _ = done.send(result.as_ref().copied().map_err(Error::repeated));
        }
    }

    /// Gives each waiting transaction its turn. A statement that fails takes the whole group with it, as it does
    /// in the engines themselves.
    async fn gather(&self, tx: &mut EngineTx, group: &mut Group, end: &GroupEnd) -> Result<(), Error> {
        let began = Instant::now();
        while let Some(turn) = self.next_turn() {
            let earlier_changes = (!group.waiting.is_empty()).then(|| end.clone());
            if turn.started.send(Ok(earlier_changes)).is_err() {
                continue;
            }
            let can_go_on = group.serve(tx, turn.steps).await?;
            if !can_go_on || group.waiting.len() == MOST_MEMBERS || began.elapsed() > GATHERING {
                break;
            }
        }
        Ok(())
    }
}

impl Group {
    /// Runs one member's steps. Returns `false` if it has left changes that only dropping `tx` undoes.
    async fn serve(
        &mut self,
        tx: &mut EngineTx,
        mut steps: mpsc::UnboundedReceiver<Step>,
    ) -> Result<bool, Error> {
        let (is_first, mut has_written) = (self.waiting.is_empty(), false);
        while let Ok(Some(step)) = timeout(LONGEST_IDLE, steps.recv()).await {
            match step {
                Step::Run(statement, reply) => {
                    let needs_savepoint = statement.may_write() && !has_written && !is_first;
                    has_written |= statement.may_write();
                    let running = async {
                        if needs_savepoint {
                            tx.run(query("SAVEPOINT member")).await?;
                        }
                        tx.run(statement).await
                    };
                    let output = running.await;
                    let failure = output.as_ref().err().map(Error::repeated);
                    let _ = reply.send(output);
                    if let Some(failure) = failure {
                        return Err(failure);
                    }
                }
                Step::Commit { records, announces, done } => {
                    self.waiting.push(done);
                    self.records.extend(records);
                    self.announces |= announces;
                    return Ok(true);
                }
            }
        }
        if has_written && !is_first {
            tx.run(query("ROLLBACK TO SAVEPOINT member")).await?;
        }
        Ok(!(has_written && is_first))
    }
}
