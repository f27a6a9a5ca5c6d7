//! The one driver of calls. It runs a call's work, and takes the call from phase to phase.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi_core::Digest;

use super::answering::{self, Turn};
use super::handler::Background;
use super::parked::{Parked, Wake};
use super::work::Work;
use super::{Call, Handler, HostRequest};
use crate::wire::{Message, Outbox};

/// Who waits for a call.
pub(super) enum Phase {
    /// A request of the host's.
    Answering(HostRequest),
    /// Nobody, until the host's next request.
    Parked(Box<Parked>),
    /// A task.
    InBackground(Box<dyn Background>),
    /// Nobody ever will. The work withdraws its questions and tells the server.
    Cancelled,
    /// This process is done with it. If its work was dropped, the identical call can start it again.
    Done,
}

struct Driver<'a> {
    call: &'a Call,
    handler: &'a Arc<dyn Handler>,
    work: Work<'a>,
    /// Whether the other nodes were told to send the identical call here.
    is_known_to_nodes: bool,
}

pub(super) async fn drive<'a>(
    call: &'a Call,
    mut phase: Phase,
    handler: &'a Arc<dyn Handler>,
    work: BoxFuture<'a, Message>,
) {
    let mut driver =
        Driver { call, handler, work: Work::new(work, &call.finished), is_known_to_nodes: false };
    // The rarer steps are boxed, so that a call which is answered at once does not pay for their size.
    loop {
        phase = match phase {
            Phase::Answering(request) => driver.answer(request).await,
            Phase::Parked(parked) => Box::pin(driver.wait(*parked)).await,
            Phase::InBackground(background) => Box::pin(driver.run_in_background(background)).await,
            Phase::Cancelled => driver.cancel().await,
            Phase::Done => break,
        };
    }
    call.close();
    call.state().out = None;
    if driver.is_known_to_nodes {
        Box::pin(driver.release_from_nodes()).await;
    }
}

impl Driver<'_> {
    async fn answer(&mut self, mut request: HostRequest) -> Phase {
        let call = self.call;
        call.attend(request.out.clone());
        let turn = answering::run(call, &mut request, &mut self.work).await;
        // A cancelled call keeps its stream, to withdraw its questions there.
        if !matches!(turn, Turn::Cancelled | Turn::Failed(_)) {
            call.state().out = None;
        }
        match turn {
            Turn::Finished(response) => {
                request.respond(response);
                Phase::Done
            }
            Turn::InputRequired { response, retry_key } => {
                let next = self.pause(retry_key, call.host.context.settings.timeout);
                request.respond(response);
                next
            }
            Turn::Pending(response) => Box::pin(self.return_pending(request, response)).await,
            Turn::Left { may_yet_cancel } => {
                // Parked first: the identical call may come while the other nodes are being told.
                let mut parked = Parked::new(call, call.fingerprint(), call.host.context.settings.expire);
                if may_yet_cancel {
                    parked.listen_to(request);
                }
                Box::pin(self.announce_to_nodes()).await;
                Phase::Parked(Box::new(parked))
            }
            Turn::Failed(response) => {
                request.respond(response);
                Phase::Cancelled
            }
            Turn::Cancelled => Phase::Cancelled,
        }
    }

    async fn return_pending(&mut self, request: HostRequest, pending: Message) -> Phase {
        let call = self.call;
        if let Some(mut background) = self.handler.clone().background(call) {
            if !call.is_held() {
                self.work.stop();
            }
            if let Some(response) = self.work.run_beside(background.begin(call)).await {
                request.respond(response);
                return Phase::InBackground(background);
            }
        }
        let next = self.pause(call.fingerprint(), call.host.context.settings.expire);
        self.announce_to_nodes().await;
        request.respond(pending);
        next
    }

    /// The phase after a response that asks the host to come back, under `key` and within `patience`.
    fn pause(&mut self, key: Digest, patience: Duration) -> Phase {
        let call = self.call;
        // A legacy dialog lives only as long as the work that waits for it, and a person may be typing in it.
        let has_open_dialog = !call.is_modern && call.state().waits.has_dialog();
        if call.is_held() || has_open_dialog {
            return Phase::Parked(Box::new(Parked::new(call, key, patience)));
        }
        self.work.stop();
        Phase::Done
    }

    async fn wait(&mut self, parked: Parked) -> Phase {
        match parked.wait(self.call, &mut self.work).await {
            Wake::Request(request) => {
                self.call.take_up(&request);
                Phase::Answering(*request)
            }
            Wake::NotNeeded => {
                self.work.stop();
                Phase::Done
            }
            Wake::GivenUp => Phase::Cancelled,
        }
    }

    async fn run_in_background(&mut self, mut background: Box<dyn Background>) -> Phase {
        let call = self.call;
        // There is no stream for progress or logs.
        call.attend(Some(Outbox::new().0));
        call.state().progress.token = None;
        if self.work.is_running() {
            tokio::select! {
                biased;
                () = self.work.run() => {}
                () = background.watch(call) => {}
            }
        }
        let response = self.work.take_response();
        self.work.stop();
        call.close();
        background.end(call, response).await;
        Phase::Done
    }

    async fn cancel(&mut self) -> Phase {
        self.call.cancelled.cancel();
        self.call.close();
        self.work.run().await;
        Phase::Done
    }

    /// Tells the other nodes where a held call is. A legacy host's next request comes here with its session.
    async fn announce_to_nodes(&mut self) {
        let call = self.call;
        if call.is_modern && call.is_held() {
            self.work.run_beside(call.host.context.nodes.keep_here(call.fingerprint())).await;
            self.is_known_to_nodes = true;
        }
    }

    async fn release_from_nodes(&mut self) {
        let (host, key) = (&self.call.host, self.call.fingerprint());
        let nodes = &host.context.nodes;
        if let Some(id) = nodes.own_id()
            && !host.parked.has(&key)
        {
            nodes.release(key, id).await;
        }
    }
}
