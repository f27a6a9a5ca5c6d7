//! What must hold in every history. Each check returns what it found wrong.

use std::collections::HashSet;

use mayi_inbox::{Channel, Event};

use super::cast::{Call, DIALOG_TIMEOUT, EXPIRE, Stage, Subject};
use super::ledger::{Ledger, Life, Time, TroubleKind};
use crate::support::Era;

/// How long mayi may take for what it does at once.
const MOMENT: Time = 1_000;

type Check = fn(&Ledger) -> Result<(), String>;

pub(super) const CHECKS: [(&str, Check); 10] = [
    ("nothing runs without a yes of its own", each_effect_has_its_own_yes),
    ("a yes is used once, and a no stops it", each_yes_is_used_once),
    ("no answer is reported that nobody gave", no_answer_is_invented),
    ("an answer in a dialog is recorded", dialog_answers_are_recorded),
    ("a question goes only when nobody wants it", questions_are_withdrawn_for_a_reason),
    ("a yes is collected when its call comes", yeses_are_collected),
    ("a yes that is collected reaches the server", collected_yeses_take_effect),
    ("each question ends", each_question_ends),
    ("each request gets one response", |ledger| none_of(&ledger.misanswered)),
    ("nothing is left in memory", |ledger| none_of(&ledger.leftovers)),
];

fn none_of(faults: &[String]) -> Result<(), String> {
    if faults.is_empty() { Ok(()) } else { Err(faults.join(", ")) }
}

/// How many different showings of `subject` a person had said yes to by then.
fn yeses_by(ledger: &Ledger, subject: Subject, time: Time) -> usize {
    let yeses = ledger.answers.iter().filter(|it| it.is_yes && it.subject == subject && it.at <= time);
    yeses.map(|answer| &answer.showing).collect::<HashSet<_>>().len()
}

/// It needs nothing of mayi's: only what the person said and what the server got.
fn each_effect_has_its_own_yes(ledger: &Ledger) -> Result<(), String> {
    let mut notes = HashSet::new();
    for (index, effect) in ledger.effects.iter().enumerate() {
        let times = ledger.effects[..=index].iter().filter(|it| it.subject == effect.subject).count();
        let yeses = yeses_by(ledger, effect.subject, effect.at);
        if times > yeses {
            return Err(format!("{effect:?} makes {times} on {yeses} yeses"));
        }
        let Some(note) = &effect.note else { continue };
        if !ledger.answers.iter().any(|it| it.is_yes && it.note == *note && it.subject == effect.subject) {
            return Err(format!("nobody gave the answer in {effect:?}"));
        }
        if !notes.insert(note) {
            return Err(format!("the answer in {effect:?} was used before"));
        }
    }
    Ok(())
}

/// A yes may have come too late to count. The audit says which did, and so gives the closer bound.
fn each_yes_is_used_once(ledger: &Ledger) -> Result<(), String> {
    use Event::*;
    for question in &ledger.questions {
        let life: Vec<_> =
            question.records.iter().map(|(_, it)| it.event).filter(|it| *it != HostIgnored).collect();
        let is_sound = matches!(
            life[..],
            [Asked]
                | [Asked, Declined | Cancelled | Unanswered | Approved | Answered]
                | [Asked, Approved, Forwarded, Ended]
                | [Asked, Approved, Forwarded | NotForwarded | Declined | Cancelled]
                | [Asked, Answered, Delivered | NotForwarded | Declined | Cancelled]
        );
        if !is_sound {
            return Err(format!("{:?} went {life:?}", question.subject));
        }
    }
    for (index, effect) in ledger.effects.iter().enumerate() {
        let times = ledger.effects[..=index].iter().filter(|it| it.subject == effect.subject).count();
        let is_released = |it: &&Life| it.collected().is_some_and(|at| at <= effect.at);
        let released = about(ledger, effect.subject).filter(is_released).count();
        if times > released {
            return Err(format!("{effect:?} makes {times} on {released} yeses that were collected"));
        }
    }
    Ok(())
}

fn no_answer_is_invented(ledger: &Ledger) -> Result<(), String> {
    let said_no = |time: Time, concerns: &dyn Fn(Subject) -> bool| {
        ledger.answers.iter().any(|answer| !answer.is_yes && answer.at <= time && concerns(answer.subject))
    };
    for question in &ledger.questions {
        let subject = question.subject;
        if let Some(at) = question.accepted() {
            let accepted =
                about(ledger, subject).filter(|it| it.accepted().is_some_and(|it| it <= at)).count();
            if accepted > yeses_by(ledger, subject, at) {
                return Err(format!("the audit has a yes to {subject:?} at {at}"));
            }
        }
        // A no in any of a call's dialogs stops the call, so it also takes back a yes that has not been used.
        let concerns =
            |it: Subject| it == subject || (it.call == subject.call && question.accepted().is_some());
        if let Some(at) = question.refused().filter(|at| !said_no(*at, &concerns)) {
            return Err(format!("the audit has a no to {subject:?} at {at}"));
        }
    }
    if let Some((at, call)) = ledger.refusals.iter().find(|(at, call)| !said_no(*at, &|it| it.call == *call))
    {
        return Err(format!("the host was told of a no to {call:?} at {at}"));
    }
    match ledger.refusals_to_server.iter().find(|at| !said_no(**at, &|it| it.stage == Stage::ServersForm)) {
        Some(at) => Err(format!("the server was told of a no at {at}")),
        None => Ok(()),
    }
}

fn dialog_answers_are_recorded(ledger: &Ledger) -> Result<(), String> {
    for answer in &ledger.answers {
        let Some(shown) = answer.in_live_dialog_since else { continue };
        let (subject, end) = (answer.subject, answer.at + MOMENT);
        if end - shown >= DIALOG_TIMEOUT
            || ledger.had_trouble(shown - MOMENT, end, |it| concerns(it, subject.call))
        {
            continue;
        }
        // Identical calls may each have a question, and the dialog does not say which is its own.
        let was_open = |it: &&Life| it.asked <= shown && it.settled().is_none_or(|at| at > shown - MOMENT);
        let candidates: Vec<_> = about(ledger, subject).filter(was_open).collect();
        let has_ended = |it: &&Life| it.expires <= end || it.settled().is_some_and(|at| at <= end);
        if !candidates.is_empty() && !candidates.iter().any(has_ended) {
            return Err(format!("{answer:?} decided nothing"));
        }
    }
    Ok(())
}

/// Above all, a host's timeout and a broken connection are no reason.
fn questions_are_withdrawn_for_a_reason(ledger: &Ledger) -> Result<(), String> {
    for question in &ledger.questions {
        let Some(at) = withdrawal(question) else { continue };
        let call = question.subject.call;
        let is_unwanted = ledger.had_trouble(question.asked - MOMENT, at, |trouble| {
            trouble == TroubleKind::Cancelled(call) || trouble == TroubleKind::HostLeft
        });
        let is_cut_off = ledger.had_trouble(at - MOMENT, at, |trouble| trouble == TroubleKind::Dropped(call));
        // A withdrawal waits for a store that is away.
        let outages = ledger.troubles.iter().filter(|it| it.kind == TroubleKind::StoreFailure);
        let outage = outages.filter(|it| (it.from..it.until + MOMENT).contains(&at)).map(|it| it.from).min();
        let is_forsaken = is_given_up(ledger, call, outage.unwrap_or(at), at);
        let is_over = question.expires - at < MOMENT;
        // A call that times out in the queue behind its twin has asked nothing, and is cancelled.
        let was_never_shown = at - question.asked < 50
            && ledger
                .pauses
                .iter()
                .any(|(paused, it)| *it == call && (at - 50..=question.asked).contains(paused));
        if !(is_unwanted || is_cut_off || is_forsaken || is_over || was_never_shown) {
            return Err(format!("{:?} was withdrawn at {at}", question.subject));
        }
    }
    Ok(())
}

/// Whether mayi gave `call` up in this time. One that has reached its server cannot wait for ever for the host.
fn is_given_up(ledger: &Ledger, call: Call, from: Time, until: Time) -> bool {
    let is_then = |time: Time| from - MOMENT < time && time < until + MOMENT;
    let mut pauses = ledger.pauses.iter().filter(|(_, paused_call)| *paused_call == call);
    pauses.any(|(paused, _)| is_then(paused + DIALOG_TIMEOUT) || is_then(paused + EXPIRE))
}

fn withdrawal(question: &Life) -> Option<Time> {
    let is_withdrawal = |detail: Option<&str>| matches!(detail, Some("withdrawn" | "server_gave_up"));
    question.records.iter().find(|(_, record)| is_withdrawal(record.detail.as_deref())).map(|(at, _)| *at)
}

fn yeses_are_collected(ledger: &Ledger) -> Result<(), String> {
    for question in &ledger.questions {
        let Some(accepted) = question.accepted() else { continue };
        let Subject { call, stage } = question.subject;
        let is_from_host = question.records.iter().any(|(_, record)| {
            matches!(record.event, Event::Approved | Event::Answered) && record.channel == Some(Channel::Host)
        });
        let visits = ledger.visits.iter().filter(|visit| {
            let is_its_task = |began: Time| question.asked <= began && began <= accepted;
            // A twin whose server's question is open takes every visit.
            let is_open = |form: &Life| {
                form.asked <= visit.at + MOMENT && form.settled().is_none_or(|at| at + MOMENT > visit.at)
            };
            let has_asking_twin = about(ledger, Subject { call, stage: Stage::ServersForm }).any(is_open);
            !has_asking_twin
                && visit.call == call
                && visit.at > accepted
                && visit.task_began.is_none_or(is_its_task)
        });
        // A legacy server's question does not name its call. A flow may be given it, and then needs another round.
        let is_open_form = |it: &Life| {
            it.subject.stage == Stage::ServersForm
                && it.asked < accepted
                && it.settled().is_none_or(|at| at > accepted)
        };
        let may_get_a_stray = matches!(call, Call::Flow(_))
            && ledger.setting.server_era == Era::Legacy
            && ledger.questions.iter().any(is_open_form);
        if may_get_a_stray {
            continue;
        }
        let due: Vec<_> = match stage {
            // The server's call is under way, and needs no visit.
            Stage::ServersForm => vec![accepted],
            _ if is_from_host && ledger.setting.host_era == Era::Modern => vec![accepted],
            _ => visits.skip(twins_at_server(ledger, question)).map(|visit| visit.at).collect(),
        };
        for at in due {
            let end = at + MOMENT;
            // Only the gate's question is sure to be found again after any trouble.
            let since =
                if matches!(call, Call::Flow(_)) || stage != Stage::Gate { question.asked } else { at };
            let is_excused = question.expires <= end
                || ledger.had_trouble(since - MOMENT, end, |trouble| concerns(trouble, call))
                || question.refused().or(withdrawal(question)).is_some_and(|at| at <= end);
            if !is_excused && question.collected().is_none_or(|collected| collected > end) {
                return Err(format!("the yes to {:?} at {accepted} was left at {at}", question.subject));
            }
        }
    }
    Ok(())
}

/// How many identical calls had reached the server when the agent left them. Each is owed its result, and takes
/// a visit first.
fn twins_at_server(ledger: &Ledger, question: &Life) -> usize {
    let call = question.subject.call;
    let was_left = |since: Time| ledger.pauses.iter().any(|(at, paused)| *paused == call && *at >= since);
    let twins = about(ledger, question.subject).filter(|twin| twin.id != question.id);
    twins.filter_map(Life::collected).filter(|at| *at < question.expires && was_left(*at)).count()
}

/// An approval is used up before its call is sent, so trouble at that moment loses it.
fn collected_yeses_take_effect(ledger: &Ledger) -> Result<(), String> {
    let mut unclaimed: Vec<_> = ledger.effects.iter().collect();
    let mut collected: Vec<_> =
        ledger.questions.iter().filter_map(|it| Some((it.collected()?, it.subject))).collect();
    collected.sort_by_key(|(at, _)| *at);
    for (at, subject) in collected {
        if ledger.had_trouble(at - MOMENT, at + MOMENT, |trouble| concerns(trouble, subject.call)) {
            continue;
        }
        if subject.stage == Stage::ServersForm && is_given_up(ledger, subject.call, at, at) {
            continue;
        }
        let effect =
            unclaimed.iter().position(|it| it.subject == subject && (at..at + MOMENT).contains(&it.at));
        unclaimed.remove(effect.ok_or_else(|| format!("the yes to {subject:?} was used up at {at}"))?);
    }
    Ok(())
}

fn each_question_ends(ledger: &Ledger) -> Result<(), String> {
    match ledger.questions.iter().find(|question| question.settled().is_none()) {
        Some(question) => Err(format!("{:?} of {} is still open", question.subject, question.asked)),
        None => Ok(()),
    }
}

fn about(ledger: &Ledger, subject: Subject) -> impl Iterator<Item = &Life> {
    ledger.questions.iter().filter(move |question| question.subject == subject)
}

fn concerns(trouble: TroubleKind, call: Call) -> bool {
    match trouble {
        TroubleKind::Cancelled(other) | TroubleKind::Dropped(other) => other == call,
        TroubleKind::HostLeft | TroubleKind::Crash | TroubleKind::StoreFailure => true,
    }
}
