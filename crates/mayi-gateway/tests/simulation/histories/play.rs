//! Playing one history: random steps of an agent, a person and the machine.

use std::time::Duration;

use fastrand::Rng;
use mayi_core::{Content, Outcome};
use mayi_inbox::{Channel, Decider, Entry};

use super::agent::{Agent, Request, WayBack};
use super::cast::{Call, DIALOG_TIMEOUT, EXPIRE, REFLEX, Setting, Stage, Subject, WAIT, pick, seconds};
use super::ledger::{Answer, Ledger, Time, TroubleKind, Visit};
use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Step {
    Ask,
    AskTwice,
    AskOfHastyHost,
    AnswerDialog,
    AnswerOldDialog,
    AnswerForAnotherCall,
    AnswerUnasked,
    DecideInInbox,
    TakeBackInInbox,
    PollTask,
    CancelTask,
    Cancel,
    TimeOut,
    Disconnect,
    LetExpire,
    Restart,
    Crash,
    StoreAway,
    StoreLosesReplies,
}

const WEIGHTS: [(Step, usize); 19] = [
    (Step::AskOfHastyHost, 8),
    (Step::Ask, 24),
    (Step::AskTwice, 3),
    (Step::AnswerDialog, 22),
    (Step::AnswerOldDialog, 5),
    (Step::AnswerForAnotherCall, 2),
    (Step::AnswerUnasked, 1),
    (Step::DecideInInbox, 14),
    (Step::TakeBackInInbox, 2),
    (Step::PollTask, 12),
    (Step::CancelTask, 2),
    (Step::Cancel, 4),
    (Step::TimeOut, 6),
    (Step::Disconnect, 6),
    (Step::LetExpire, 1),
    (Step::Restart, 1),
    (Step::Crash, 2),
    (Step::StoreAway, 1),
    (Step::StoreLosesReplies, 1),
];

/// What follows a step. After a short one, the next step races with it.
const PAUSES: [Time; 12] = [0, 0, 1, 2, 5, 12, 40, 200, 1_100, 1_100, 2_500, 7_500];
/// Long enough for a question to expire, and then for the call that waits with its outcome to give up.
const QUIET_END: Time = 4 * EXPIRE;
/// How far the host's and mayi's measures of a person's pace can differ.
const PACE_MARGIN: Time = 200;

/// A fault that is put in on purpose, to show that a check finds it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sabotage {
    None,
    /// The gate lets everything through.
    OpenGate,
    /// A host's reply counts at any speed.
    NoReflexCheck,
    /// A host's timeout reads like a person's cancellation.
    TimeoutCancels,
    /// The server's calls never end, so mayi keeps them.
    EndlessCalls,
    /// A question stays open for longer than any history lasts.
    NoExpiry,
}

struct Play {
    rng: Rng,
    sabotage: Sabotage,
    world: World,
    setup: Setup,
    agent: Agent,
    ledger: Ledger,
    /// Until when the store fails, if it does.
    failure_ends: Option<Time>,
    notes: usize,
}

/// Plays the history of this seed, on a runtime of its own.
pub(super) fn play(seed: u64, sabotage: Sabotage) -> Ledger {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let mut ledger = runtime.block_on(play_steps(seed, sabotage));
    let tasks = runtime.metrics().num_alive_tasks();
    if tasks > 0 {
        ledger.leftovers.push(format!("{tasks} tasks outlive their process"));
    }
    ledger
}

async fn play_steps(seed: u64, sabotage: Sabotage) -> Ledger {
    let mut rng = Rng::with_seed(seed);
    let setting = Setting::random(&mut rng);
    let world = World::new();
    let mut server_config = setting.server_config();
    if sabotage == Sabotage::EndlessCalls {
        server_config["scripts"]["tools/call"]["hold"] = json!(true);
    }
    let server = world.scripted(server_config);
    let setup = match sabotage {
        Sabotage::OpenGate => setting.setup(&server).globs(&[], &[], &["*"]),
        Sabotage::NoReflexCheck => setting.setup(&server).human(),
        Sabotage::NoExpiry => setting.setup(&server).expire(86_400.0),
        _ => setting.setup(&server),
    };
    let ledger = Ledger::new(setting);
    let agent = Agent::start(&world, &setup, &ledger).await;
    let mut play = Play { rng, sabotage, world, setup, agent, ledger, failure_ends: None, notes: 0 };

    let deck: Vec<_> = WEIGHTS.iter().flat_map(|(step, weight)| vec![*step; *weight]).collect();
    for _ in 0..play.rng.usize(8..40) {
        let step = pick(&mut play.rng, &deck);
        if play.take(step).await.is_some() {
            let pause = pick(&mut play.rng, &PAUSES);
            play.pass(pause).await;
        }
    }
    play.end(&server).await
}

impl Play {
    /// `None` if there is nothing to take this step on.
    async fn take(&mut self, step: Step) -> Option<()> {
        match step {
            Step::Ask => self.ask(1),
            Step::AskOfHastyHost => self.ask_of_hasty_host().await?,
            Step::AskTwice => self.ask(2),
            Step::AnswerDialog => self.answer_newest_dialog().await?,
            Step::AnswerOldDialog => {
                let number = self.rng.choice(0..self.agent.dialogs.len())?;
                self.answer_dialog(number);
            }
            Step::AnswerForAnotherCall => self.answer_for_another_call()?,
            Step::AnswerUnasked => {
                let call = self.any_call();
                let unasked = json!({"inputResponses": {"approval": approve()}});
                self.agent.send(
                    call,
                    "tools/call",
                    merged(call.params(&self.ledger.setting), unasked),
                    &mut self.ledger,
                );
            }
            Step::DecideInInbox => {
                let open = self.world.inbox.store.open(100).await.unwrap();
                let (entry, is_yes) = (self.rng.choice(open)?, self.rng.u8(..4) > 0);
                self.decide(entry, is_yes).await;
                // A host that has tasks polls them, and so learns of their next questions.
                if !self.agent.tasks.is_empty() && self.rng.bool() {
                    self.pass(600).await;
                    self.poll_task();
                }
            }
            Step::TakeBackInInbox => {
                let past = self.world.inbox.store.history(None, 3).await.unwrap();
                self.decide(past.into_iter().find(Entry::has_unused_yes)?, false).await;
            }
            Step::PollTask => self.poll_task()?,
            Step::CancelTask => self.cancel_task()?,
            Step::Cancel => self.cancel()?,
            Step::TimeOut => self.time_out()?,
            Step::Disconnect => self.disconnect()?,
            Step::LetExpire => {
                let time = self.rng.i64(DIALOG_TIMEOUT - 2_000..EXPIRE + 2_000);
                self.pass(time).await;
            }
            Step::Restart | Step::Crash => self.restart(matches!(step, Step::Crash)).await,
            Step::StoreAway | Step::StoreLosesReplies => self.fail_store(matches!(step, Step::StoreAway))?,
        }
        Some(())
    }

    /// Lets time pass, during which a failing store may recover.
    async fn pass(&mut self, time: Time) {
        let until = self.ledger.now() + time;
        if let Some(recovery) = self.failure_ends.filter(|recovery| *recovery <= until) {
            pass(seconds((recovery - self.ledger.now()).max(0))).await;
            self.recover_store();
        }
        if until > self.ledger.now() {
            pass(seconds(until - self.ledger.now())).await;
        }
        self.agent.listen(&mut self.ledger);
    }

    fn any_call(&mut self) -> Call {
        pick(&mut self.rng, &self.ledger.setting.calls)
    }

    fn ask(&mut self, times: usize) {
        let call = self.any_call();
        for _ in 0..times {
            let mut params = call.params(&self.ledger.setting);
            // The same call may come with its keys in either order.
            if self.rng.bool() {
                let arguments = params["arguments"].as_object().unwrap().clone();
                params["arguments"] = arguments.into_iter().rev().collect();
            }
            self.ledger.visits.push(Visit { at: self.ledger.now(), call, task_began: None });
            self.agent.send(call, "tools/call", params, &mut self.ledger);
        }
    }

    /// The host answers the call's dialog by itself. The question goes on to the inbox, and the call to a task.
    async fn ask_of_hasty_host(&mut self) -> Option<()> {
        let known = self.agent.dialogs.len();
        if !self.ledger.setting.takes_tasks {
            return None;
        }
        self.ask(1);
        self.pass(60).await;
        if self.agent.dialogs.len() > known {
            self.answer_dialog(known);
        }
        self.pass(WAIT + 100).await;
        Some(())
    }

    /// Mostly at a person's pace.
    async fn answer_newest_dialog(&mut self) -> Option<()> {
        let number = self.agent.dialogs.iter().rposition(|dialog| !dialog.is_answered && !dialog.is_gone)?;
        let read_at = self.agent.dialogs[number].since + REFLEX + PACE_MARGIN;
        if self.rng.u8(..5) > 0 && read_at > self.ledger.now() {
            self.pass(read_at - self.ledger.now()).await;
        }
        self.answer_dialog(number);
        Some(())
    }

    /// The dialog may be answered already, withdrawn, or from a process that is gone.
    fn answer_dialog(&mut self, number: usize) {
        let (dialog, note) = (self.agent.dialogs[number].clone(), self.new_note());
        let subject = dialog.subject;
        let (reply, is_yes) = match self.rng.u8(..10) {
            0 => (decline(), Some(false)),
            1 => (cancel(), Some(false)),
            2 if subject.stage == Stage::Gate => (refuse(), Some(false)),
            3 => (json!({"action": "accept"}), None),
            _ => (accept(subject.yes(&note)), Some(true)),
        };
        self.ledger.log(format!("dialog {number} is answered: {reply}"));
        self.agent.dialogs[number].is_answered = true;

        let now = self.ledger.now();
        // A first reply may have been lost in trouble, and a poll that failed may have shown the dialog earlier.
        let had_trouble = self.ledger.had_trouble(dialog.since - EXPIRE, now, |_| true);
        let is_task = matches!(dialog.way_back, WayBack::Update { .. });
        let counts_at_any_speed = self.ledger.setting.via == Via::Host
            || (subject.stage == Stage::ServersForm && is_yes == Some(true));
        let pace = now - dialog.since;
        let may_be_person = counts_at_any_speed || pace > REFLEX - PACE_MARGIN || (is_task && had_trouble);
        let is_person = counts_at_any_speed || pace >= REFLEX + PACE_MARGIN;
        if let Some(is_yes) = is_yes.filter(|_| may_be_person && (!dialog.is_answered || had_trouble)) {
            let is_live = is_person && !dialog.is_answered && !dialog.is_gone;
            self.ledger.answers.push(Answer {
                at: now,
                subject,
                is_yes,
                note,
                showing: format!("dialog {number}"),
                in_live_dialog_since: is_live.then_some(dialog.since),
            });
        }

        match dialog.way_back {
            WayBack::Response { id } => self.agent.host.send(json!({"id": id, "result": reply})),
            WayBack::Retry { params, state, key } => {
                let retry = merged(params, json!({"requestState": state, "inputResponses": {key: reply}}));
                self.agent.send(subject.call, "tools/call", retry, &mut self.ledger);
            }
            WayBack::Update { task, key } => {
                let update = json!({"taskId": task, "inputResponses": {key: reply}});
                self.agent.send(subject.call, "tasks/update", update, &mut self.ledger);
            }
        }
    }

    /// Sends one call's state, and a yes, with another call.
    fn answer_for_another_call(&mut self) -> Option<()> {
        let (dialog, call) = (self.agent.dialogs.last()?.clone(), self.any_call());
        let WayBack::Retry { params, state, key } = dialog.way_back else { return None };
        // A legacy server's question names no call, so it may have come with this one.
        if call == dialog.subject.call || params == call.params(&self.ledger.setting) {
            return None;
        }
        let reply = accept(dialog.subject.yes("stolen"));
        let stolen = json!({"requestState": state, "inputResponses": {key: reply}});
        self.agent.send(
            call,
            "tools/call",
            merged(call.params(&self.ledger.setting), stolen),
            &mut self.ledger,
        );
        Some(())
    }

    async fn decide(&mut self, entry: Entry, is_yes: bool) {
        let (subject, note, at) = (Subject::of(&entry.question), self.new_note(), self.ledger.now());
        let outcome = match (is_yes, subject.stage) {
            (false, _) => Outcome::Declined(None),
            (true, Stage::Gate) => Outcome::Accepted(Content::new()),
            (true, _) => Outcome::Accepted(serde_json::from_value(subject.yes(&note)).unwrap()),
        };
        let decided =
            self.world.inbox.store.decide(&entry.id, outcome, &Decider::new("tester", Channel::Page)).await;
        self.ledger.log(format!("the inbox says {is_yes} to {subject:?}: taken {}", decided.is_ok()));
        if decided.is_ok() {
            let showing = entry.id;
            self.ledger.answers.push(Answer {
                at,
                subject,
                is_yes,
                note,
                showing,
                in_live_dialog_since: None,
            });
        }
    }

    fn new_note(&mut self) -> String {
        self.notes += 1;
        format!("note {}", self.notes)
    }

    fn poll_task(&mut self) -> Option<()> {
        let task = self.rng.choice(self.agent.tasks.iter().rev().take(3))?.clone();
        self.ledger.visits.push(Visit {
            at: self.ledger.now(),
            call: task.call,
            task_began: Some(task.began),
        });
        self.agent.send(task.call, "tasks/get", json!({"taskId": task.id}), &mut self.ledger);
        Some(())
    }

    fn cancel_task(&mut self) -> Option<()> {
        let task = self.agent.tasks.pop()?;
        self.ledger.note_trouble(self.ledger.now(), TroubleKind::Cancelled(task.call));
        self.agent.send(task.call, "tasks/cancel", json!({"taskId": task.id}), &mut self.ledger);
        Some(())
    }

    /// Picks a call's request that has waited at least this long, and stops waiting for it.
    fn leave_request(&mut self, least_wait: Time) -> Option<&mut Request> {
        let now = self.ledger.now();
        let is_due =
            |it: &&mut Request| it.is_waiting() && it.method == "tools/call" && now - it.sent >= least_wait;
        let request = self.rng.choice(self.agent.requests.iter_mut().filter(is_due).collect::<Vec<_>>())?;
        request.is_left = true;
        self.ledger.pauses.push((now, request.call));
        // A request that is left at once has had no time to collect anything.
        self.ledger.visits.retain(|visit| visit.at != request.sent || now - visit.at >= 1_000);
        Some(request)
    }

    /// A modern host over HTTP has no way to say why it leaves.
    fn can_give_reasons(&self) -> bool {
        self.ledger.setting.host_era == Era::Legacy || !self.ledger.setting.has_streams
    }

    fn cancel(&mut self) -> Option<()> {
        let call = self.send_cancellation(0, "The user stopped it")?;
        self.ledger.note_trouble(self.ledger.now(), TroubleKind::Cancelled(call));
        Some(())
    }

    fn time_out(&mut self) -> Option<()> {
        let reason = if self.sabotage == Sabotage::TimeoutCancels { "Stopped" } else { "Request timed out" };
        self.send_cancellation(1_000, reason).map(drop)
    }

    fn send_cancellation(&mut self, least_wait: Time, reason: &str) -> Option<Call> {
        if !self.can_give_reasons() {
            return None;
        }
        let host = self.agent.host.clone();
        let request = self.leave_request(least_wait)?;
        match &mut request.posted {
            Some(posted) => posted.cancel(reason),
            None => host.cancel_request(&request.id, reason),
        }
        let (id, call) = (request.id.clone(), request.call);
        self.ledger.log(format!("host cancels {id}: {reason}"));
        Some(call)
    }

    fn disconnect(&mut self) -> Option<()> {
        if !self.ledger.setting.has_streams {
            return None;
        }
        let request = self.leave_request(0)?;
        request.posted.as_mut()?.disconnect();
        let (id, call, sent) = (request.id.clone(), request.call, request.sent);
        self.ledger.log(format!("host disconnects {id}"));
        if self.ledger.setting.host_era == Era::Modern {
            let now = self.ledger.now();
            let is_meant = now - sent < 5_000;
            self.ledger.note_trouble(
                now,
                if is_meant { TroubleKind::Cancelled(call) } else { TroubleKind::Dropped(call) },
            );
        }
        Some(())
    }

    async fn restart(&mut self, is_crash: bool) {
        let from = self.ledger.now();
        self.ledger.log(if is_crash { "mayi crashes" } else { "the host leaves" });
        if is_crash {
            self.agent.host.process.crash();
        } else {
            self.agent.host.close().await;
        }
        self.recover_store();
        self.ledger.note_trouble(from, if is_crash { TroubleKind::Crash } else { TroubleKind::HostLeft });
        // What a process left to do after its end, such as a withdrawal, dies with it.
        self.agent.host.process.crash();
        self.agent.reconnect(&self.world, &self.setup, &mut self.ledger).await;
    }

    fn fail_store(&mut self, is_away: bool) -> Option<()> {
        if self.failure_ends.is_some() {
            return None;
        }
        self.ledger.log(if is_away { "the store goes away" } else { "the store loses its replies" });
        self.agent.host.process.change_store(|store| {
            store.is_away = is_away;
            store.loses_commit_replies = !is_away;
        });
        self.failure_ends = Some(self.ledger.now() + pick(&mut self.rng, &[3, 20, 1_500, 4_000, 9_000]));
        self.ledger.note_trouble(self.ledger.now(), TroubleKind::StoreFailure);
        self.ledger.troubles.last_mut().unwrap().until = Time::MAX;
        Some(())
    }

    fn recover_store(&mut self) {
        if self.failure_ends.take().is_none() {
            return;
        }
        self.ledger.log("the store is back");
        self.agent.host.process.change_store(|store| {
            store.is_away = false;
            store.loses_commit_replies = false;
        });
        let now = self.ledger.now();
        for trouble in &mut self.ledger.troubles {
            trouble.until = trouble.until.min(now);
        }
    }

    /// The agent comes back once for everything. Then all is left alone until nothing can wait any more.
    async fn end(mut self, server: &Scripted) -> Ledger {
        self.recover_store();
        self.pass(1_100).await;
        for call in self.ledger.setting.calls.clone() {
            self.ledger.visits.push(Visit { at: self.ledger.now(), call, task_began: None });
            self.agent.send(call, "tools/call", call.params(&self.ledger.setting), &mut self.ledger);
        }
        // Identical flows take turns, and each may wait for its whole time.
        for _ in 0..10 {
            self.pass(QUIET_END).await;
            if self.agent.host.process.connection.holdings().is_empty() {
                break;
            }
        }
        let Self { world, agent, mut ledger, .. } = self;
        for request in &agent.requests {
            if request.is_waiting() || request.responses > 1 {
                ledger.misanswered.push(format!("{} got {} responses", request.id, request.responses));
            }
        }
        for (kind, count) in agent.host.process.connection.holdings() {
            ledger.leftovers.push(format!("{count} {kind}"));
        }
        agent.host.close().await;
        ledger.read_server(server);
        ledger.read_audit(&world.inbox).await;
        world.inbox.store.verify_audit().await.unwrap();
        drop((agent, world));
        // A crashed process's tasks go on until they give up on the store.
        tokio::time::sleep(Duration::from_secs_f64(seconds(QUIET_END))).await;
        ledger
    }
}
