//! What happened in a history, as those outside mayi saw it, beside what mayi's audit says.

use std::time::SystemTime;

use mayi_inbox::{Event, Record};
use tokio::time::Instant;

use super::cast::{Call, Setting, Stage, Subject};
use crate::support::*;

/// Milliseconds since the history began.
pub(super) type Time = i64;

pub(super) struct Ledger {
    pub(super) setting: Setting,
    started: Instant,
    started_at: SystemTime,
    /// Every step and message. It has no random id in it, so two plays of one seed must agree on it.
    pub(super) trace: Vec<String>,
    pub(super) answers: Vec<Answer>,
    /// Each time that the agent came for a call's outcome.
    pub(super) visits: Vec<Visit>,
    /// When the agent was told to come back for a call, or stopped waiting for it.
    pub(super) pauses: Vec<(Time, Call)>,
    /// When the agent was told that a person had refused a call.
    pub(super) refusals: Vec<(Time, Call)>,
    pub(super) troubles: Vec<Trouble>,
    pub(super) effects: Vec<Effect>,
    /// When the server was told that a person had refused its question.
    pub(super) refusals_to_server: Vec<Time>,
    pub(super) questions: Vec<Life>,
    /// The requests that got no response, or two.
    pub(super) misanswered: Vec<String>,
    /// What mayi still held once everything had ended.
    pub(super) leftovers: Vec<String>,
}

/// What a person said. A machine's word is not in the ledger.
#[derive(Debug)]
pub(super) struct Answer {
    pub(super) at: Time,
    pub(super) subject: Subject,
    pub(super) is_yes: bool,
    /// What they typed into a form. No two are the same.
    pub(super) note: String,
    /// The dialog or the question that they answered. To answer one twice is still one yes.
    pub(super) showing: String,
    /// When its dialog was shown, if that was up, had no other answer, and plainly got a person's.
    pub(super) in_live_dialog_since: Option<Time>,
}

#[derive(Debug)]
pub(super) struct Visit {
    pub(super) at: Time,
    pub(super) call: Call,
    /// For a poll: when its task began.
    pub(super) task_began: Option<Time>,
}

#[derive(Debug)]
pub(super) struct Trouble {
    pub(super) from: Time,
    pub(super) until: Time,
    pub(super) kind: TroubleKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TroubleKind {
    Cancelled(Call),
    /// A modern host closed a stream so late that it may have been an accident.
    Dropped(Call),
    HostLeft,
    Crash,
    StoreFailure,
}

/// Something that the server did or was told, and that takes a person's yes.
#[derive(Debug)]
pub(super) struct Effect {
    pub(super) at: Time,
    pub(super) subject: Subject,
    pub(super) note: Option<String>,
}

/// A question's life in the audit.
#[derive(Debug)]
pub(super) struct Life {
    pub(super) id: String,
    pub(super) subject: Subject,
    pub(super) asked: Time,
    pub(super) expires: Time,
    pub(super) records: Vec<(Time, Record)>,
}

impl Life {
    /// When the first of these events happened.
    pub(super) fn first(&self, events: &[Event]) -> Option<Time> {
        self.records.iter().find(|(_, record)| events.contains(&record.event)).map(|(at, _)| *at)
    }

    pub(super) fn accepted(&self) -> Option<Time> {
        self.first(&[Event::Approved, Event::Answered])
    }

    pub(super) fn refused(&self) -> Option<Time> {
        self.first(&[Event::Declined, Event::Cancelled])
    }

    pub(super) fn settled(&self) -> Option<Time> {
        self.first(&[Event::Approved, Event::Answered, Event::Declined, Event::Cancelled, Event::Unanswered])
    }

    /// When its yes was taken out of the store.
    pub(super) fn collected(&self) -> Option<Time> {
        self.first(&[Event::Forwarded, Event::Delivered])
    }
}

impl Ledger {
    pub(super) fn new(setting: Setting) -> Self {
        Self {
            trace: vec![format!("{setting:?}")],
            setting,
            started: Instant::now(),
            started_at: mayi_inbox::simulation::now(),
            answers: Vec::new(),
            visits: Vec::new(),
            pauses: Vec::new(),
            refusals: Vec::new(),
            troubles: Vec::new(),
            effects: Vec::new(),
            refusals_to_server: Vec::new(),
            questions: Vec::new(),
            misanswered: Vec::new(),
            leftovers: Vec::new(),
        }
    }

    pub(super) fn now(&self) -> Time {
        self.time_of(Instant::now())
    }

    pub(super) fn time_of(&self, instant: Instant) -> Time {
        (instant - self.started).as_millis() as Time
    }

    fn time_of_day(&self, time: SystemTime) -> Time {
        time.duration_since(self.started_at).unwrap().as_millis() as Time
    }

    pub(super) fn log(&mut self, what: impl std::fmt::Display) {
        self.log_at(self.now(), what);
    }

    pub(super) fn log_at(&mut self, at: Time, what: impl std::fmt::Display) {
        self.trace.push(format!("{at:>7} {what}"));
    }

    pub(super) fn note_trouble(&mut self, from: Time, kind: TroubleKind) {
        self.troubles.push(Trouble { from, until: self.now(), kind });
    }

    /// Whether any trouble that `matters` touched the time from `from` to `until`.
    pub(super) fn had_trouble(&self, from: Time, until: Time, matters: impl Fn(TroubleKind) -> bool) -> bool {
        self.troubles
            .iter()
            .any(|trouble| trouble.from <= until && from <= trouble.until && matters(trouble.kind))
    }

    /// Takes in what the server received.
    pub(super) fn read_server(&mut self, server: &Scripted) {
        for (message, arrival) in server.received().iter().zip(server.arrivals()) {
            let (at, params) = (self.time_of(arrival), &message["params"]);
            let answer = message.get("result").unwrap_or(&params["inputResponses"]["q0"]);
            if answer["action"] == "accept" {
                let note = string(&answer["content"]["note"]);
                // A legacy response does not say which call it is for, but its note does.
                let given = self.answers.iter().find(|answer| answer.note == note);
                let call = match params["arguments"]["to"].as_str() {
                    Some("y") => Call::GatedAsking,
                    Some(_) => Call::Asking,
                    None => given.map_or(Call::Asking, |answer| answer.subject.call),
                };
                self.note_effect(Effect {
                    at,
                    subject: Subject { call, stage: Stage::ServersForm },
                    note: Some(note),
                });
            } else if answer["action"].is_string() {
                self.refusals_to_server.push(at);
            } else if message["method"] == "tools/call"
                && params["requestState"].is_null()
                && let Some(subject) = Subject::needed_for(params)
            {
                self.note_effect(Effect {
                    at,
                    subject,
                    note: params["arguments"]["note"].as_str().map(String::from),
                });
            }
        }
    }

    fn note_effect(&mut self, effect: Effect) {
        self.log_at(effect.at, format!("server: {:?} {:?}", effect.subject, effect.note));
        self.effects.push(effect);
    }

    pub(super) async fn read_audit(&mut self, inbox: &Inbox) {
        let mut seen = 0;
        loop {
            let records = inbox.store.audit(seen).await.unwrap();
            let Some(last) = records.last() else { return };
            seen = last.seq;
            for record in records {
                self.take_record(inbox, record).await;
            }
        }
    }

    async fn take_record(&mut self, inbox: &Inbox, record: Record) {
        if record.event == Event::Asked {
            let entry = inbox.store.get(&record.question).await.unwrap();
            self.questions.push(Life {
                subject: Subject::of(&entry.question),
                asked: self.time_of_day(entry.asked_at),
                expires: self.time_of_day(entry.expires_at),
                id: entry.id,
                records: Vec::new(),
            });
        }
        let started = jiff::Timestamp::try_from(self.started_at).unwrap();
        let at = record.at.parse::<jiff::Timestamp>().unwrap().as_millisecond() - started.as_millisecond();
        let number = self.questions.iter().position(|question| question.id == record.question).unwrap();
        let Record { event, channel, detail, .. } = &record;
        let subject = self.questions[number].subject;
        self.log_at(at, format!("audit: question {number} {subject:?} {event} {channel:?} {detail:?}"));
        self.questions[number].records.push((at, record));
    }
}
