//! The process that waits for a person in a hook's place, and tidies up after it.

use std::pin::{Pin, pin};
use std::time::Duration;

use mayi_core::{Content, Outcome};
use rustix::process::{Pid, test_kill_process};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Hook;
use super::desk::{Desk, Errand};
use super::event::{HookHost, Kind};
use super::mailbox::Letters;
use super::plan::{Note, Plan};
use super::traces::{Fate, Traces};
use crate::call::in_time_for;
use crate::context::notify::Notifier;
use crate::front::script::PAGE_LINGERS;
use crate::serve::hooks::Verdict;

const LOOK_FOR_HOST_EVERY: Duration = Duration::from_millis(500);
/// How long a call that passed without a wait is spared a prompt of the host's. There may be many such calls.
const VOUCH_FOR: Duration = Duration::from_secs(60);

/// How the process that the host started has ended, before it had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The host told it to stop. Claude Code does that when a person says no in its prompt.
    Dismissed,
    /// It was killed.
    Killed,
}

/// Why there is nothing more to wait for.
enum End {
    Interrupted(Interruption),
    Told(Note),
    HostEnded,
}

/// What can end a worker's wait.
struct Watch<'a> {
    host_pid: u32,
    letters: Option<Letters<Note>>,
    /// `None` once the host has its answer, since the hook then ends as it should.
    interruption: Option<Pin<&'a mut dyn Future<Output = Interruption>>>,
    /// Whether the call has an approval that the host has not asked for yet.
    vouches: bool,
}

impl Hook {
    /// Gives the hook's output to `say` as soon as there is one, and returns when nothing is left to do.
    pub(crate) async fn work(
        &self,
        interruption: impl Future<Output = Interruption>,
        say: impl FnOnce(String),
    ) {
        let deadline = Instant::now() + in_time_for(self.surroundings.timeout);
        let say = |verdict: &Verdict| say(self.event.output(verdict));
        let interruption = pin!(interruption);
        let plan = self.plan().await;
        let letters = match &self.event.kind {
            Kind::Before(call) | Kind::Prompt(call) => {
                let opened = self.mailbox_of(call).open().await;
                opened
                    .inspect_err(|error| {
                        tracing::warn!("the host's later hooks cannot reach this one: {error}")
                    })
                    .ok()
            }
            _ => None,
        };
        let host_pid = self.surroundings.host_pid;
        let watch = Watch { host_pid, letters, interruption: Some(interruption), vouches: false };
        let is_local = matches!(plan, Plan::Hold(Errand::AtDesk(Desk::Local(_), _)))
            || matches!(plan, Plan::BesidePrompt(Errand::AtDesk(Desk::Local(_), _), _));
        let _page = is_local.then(|| self.context.serve_page());
        let notifier = is_local.then(|| Notifier::start(self.context.clone()));

        let has_asked = match plan {
            Plan::Say(verdict) => {
                say(&verdict);
                false
            }
            Plan::Hold(errand) => self.hold(&errand, watch, deadline, say).await,
            Plan::BesidePrompt(errand, traces) => {
                wait_beside_prompt(&errand, &traces, watch, deadline, say).await
            }
        };
        self.context.recorder.flush().await;
        if is_local && has_asked {
            self.keep_page().await;
        }
        if let Some(notifier) = notifier {
            notifier.finish().await;
        }
    }

    /// Waits while the host does. Returns whether a person was asked.
    async fn hold(
        &self,
        errand: &Errand<'_>,
        mut watch: Watch<'_>,
        deadline: Instant,
        say: impl FnOnce(&Verdict),
    ) -> bool {
        let say = |verdict: &Verdict| say(&self.within_plan_mode(verdict.clone()));
        let first = errand.begin().await;
        let Verdict::Pending { id, .. } = &first else {
            say(&first);
            // Claude Code skips its prompt when it is told to. Codex comes back to ask.
            if first == Verdict::Allowed && self.event.host == HookHost::Codex {
                self.vouch(watch, VOUCH_FOR).await;
            }
            return false;
        };
        let verdict = tokio::select! {
            biased;
            _ = watch.end_of_hook() => {
                drop(watch);
                errand.withdraw(id).await;
                return true;
            }
            verdict = errand.finish(self.surroundings.timeout) => verdict,
            () = sleep_until(deadline) => first.clone(),
        };
        say(&verdict);
        watch.interruption = None;
        // The model was told to repeat its call, and that call takes the question over.
        if verdict == first && matches!(self.event.kind, Kind::Before(_) | Kind::Prompt(_)) {
            let repeat = timeout(self.context.settings.expire, watch.repetition()).await;
            if repeat != Ok(false) {
                return true;
            }
        }
        if verdict == Verdict::Allowed {
            // Codex may run a command for long before it asks to run it outside its sandbox.
            tokio::join!(errand.withdraw(id), self.vouch(watch, self.context.settings.expire));
        } else {
            drop(watch);
            errand.withdraw(id).await;
        }
        true
    }

    /// Stays to tell the next hook that the call has its approval, so that the host does not ask again.
    async fn vouch(&self, mut watch: Watch<'_>, longest: Duration) {
        if matches!(self.event.kind, Kind::Before(_)) && self.event.host != HookHost::GeminiCli {
            (watch.interruption, watch.vouches) = (None, true);
            let _ = timeout(longest, watch.next()).await;
        }
    }

    /// If the page went with each question, the next would open another tab. So one worker stays with its host.
    async fn keep_page(&self) {
        match self.mailboxes.of_page().open::<Note>().await {
            Ok(_only_one) => until_ended(self.surroundings.host_pid).await,
            Err(_) => sleep(PAGE_LINGERS).await,
        }
    }
}

/// Waits while the host's own prompt is up. Returns whether the question went into the inbox.
async fn wait_beside_prompt(
    errand: &Errand<'_>,
    traces: &Traces,
    mut watch: Watch<'_>,
    deadline: Instant,
    say: impl FnOnce(&Verdict),
) -> bool {
    // Without a mailbox, nothing would tell that the prompt has been answered.
    let first = if watch.letters.is_some() { errand.begin().await } else { Verdict::NoPosition };
    let Verdict::Pending { id, .. } = &first else {
        say(&for_prompt(first));
        return false;
    };
    let ended = tokio::select! {
        biased;
        end = watch.next() => Ok(end),
        verdict = errand.finish(deadline.saturating_duration_since(Instant::now())) => Err(for_prompt(verdict)),
        () = traces.until_call_runs() => Ok(End::Told(Note::Ran(Content::new()))),
        () = sleep_until(deadline) => Err(Verdict::NoPosition),
    };
    watch.interruption = None;
    let end = match ended {
        Ok(end) => {
            say(&Verdict::NoPosition);
            end
        }
        Err(verdict) => {
            say(&verdict);
            if matches!(verdict, Verdict::Allowed | Verdict::Answered { .. }) {
                return true;
            }
            // With the hook gone, the card could close no prompt. A gate still acts on its own card.
            if matches!(errand, Errand::AtDesk(..)) {
                errand.withdraw(id).await;
            }
            // The host may have had a yes first, or may yet get one. The record must then say that the call ran.
            watch.next().await
        }
    };
    drop(watch);
    let answer = match end {
        End::Told(Note::Ran(answers)) => Some(Outcome::Accepted(answers)),
        // After a repeat, the latest such call is another one.
        End::Interrupted(Interruption::Dismissed) | End::Told(Note::TurnEnded) => {
            match traces.settled_fate().await {
                Fate::RefusedByPerson => Some(Outcome::Declined(None)),
                Fate::StoppedWhileRunning => Some(Outcome::Accepted(Content::new())),
                Fate::Open | Fate::Unknown => None,
            }
        }
        End::Interrupted(Interruption::Killed) | End::Told(_) | End::HostEnded => None,
    };
    if let Some(outcome) = answer {
        errand.record(outcome).await;
    }
    errand.withdraw(id).await;
    true
}

/// When nobody has answered in the inbox, the prompt stays up, and a person can still answer there.
fn for_prompt(verdict: Verdict) -> Verdict {
    if matches!(verdict, Verdict::Unanswered { .. }) { Verdict::NoPosition } else { verdict }
}

impl Watch<'_> {
    /// Safe to cancel.
    async fn next(&mut self) -> End {
        let Self { host_pid, letters, interruption, vouches } = self;
        let interrupted = async {
            match interruption {
                Some(interruption) => interruption.await,
                None => std::future::pending().await,
            }
        };
        let told = async {
            let Some(open) = letters else { return std::future::pending().await };
            loop {
                match open.next().await {
                    (Note::Prompting, sender) if !*vouches => sender.reply(&false).await,
                    (note, sender) => {
                        // The repeated call's own worker wants the mailbox as soon as its hook has the reply.
                        if matches!(note, Note::Repeated) {
                            *letters = None;
                        }
                        sender.reply(&matches!(note, Note::Prompting)).await;
                        return note;
                    }
                }
            }
        };
        let end = tokio::select! {
            biased;
            note = told => End::Told(note),
            how = interrupted => End::Interrupted(how),
            () = until_ended(*host_pid) => End::HostEnded,
        };
        if matches!(end, End::Interrupted(_)) {
            self.interruption = None;
        }
        end
    }

    /// Completes when nobody waits for this hook's answer. What other hooks tell is about other calls.
    async fn end_of_hook(&mut self) {
        while let End::Told(_) = self.next().await {}
    }

    /// Whether the identical call comes before the host ends. It may come in a later turn.
    async fn repetition(&mut self) -> bool {
        loop {
            match self.next().await {
                End::Told(Note::Repeated) => return true,
                End::Told(_) => {}
                End::Interrupted(_) | End::HostEnded => return false,
            }
        }
    }
}

fn is_running(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

async fn until_ended(pid: u32) {
    while is_running(pid) {
        sleep(LOOK_FOR_HOST_EVERY).await;
    }
}
