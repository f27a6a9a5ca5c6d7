//! Offering a grant, using one, and keeping a connection's grant alive.

use mayi_core::extras::{GrantOffer, Span};
use mayi_core::{Digest, Question};
use mayi_inbox::{Approved, Grant};

use crate::config::{Action, Via};
use crate::context::Heartbeat;
use crate::gate::approval::Case;
use crate::gate::decide::Decision;
use crate::gate::scope;
use crate::upstream::Tool;

/// The grants that may be given for this call. They are also the only ones that may cover it.
pub(in crate::gate) fn offer(case: &Case<'_>, decision: &Decision<'_>, tool: &Tool) -> Option<GrantOffer> {
    if case.approval.risk.is_some() || decision.doubt.is_some() || decision.names_approvers() {
        return None;
    }
    if !tool.is_unique {
        return None;
    }
    let rule = decision.rule();
    let is_hosts_own = case.gate.guarded.host_tool().is_some();
    // Where only the host wants a person asked, it is not for mayi to stop that.
    if is_hosts_own && rule.is_none_or(|rule| rule.action != Action::Ask) {
        return None;
    }
    if case.gate.guarded.host_tool().is_some_and(|tool| tool.always_asks) {
        return None;
    }
    let has_connection = case.call.has_connection && !is_hosts_own;
    let via = case.via(decision);
    let is_offered = |span: &Span| {
        rule.is_none_or(|rule| rule.grant.as_ref().is_none_or(|spans| spans.has(span.name())))
            && (*span != Span::Connection || has_connection)
            // A dialog has room for one grant, and there is no card.
            && (*span == Span::Always || via != Via::Host)
    };
    let spans: Vec<_> = Span::ALL.iter().copied().filter(is_offered).collect();
    // A grant on small payments must not reach the rule for large ones.
    let rule = rule.map(|rule| rule.criteria()).unwrap_or_default();
    let (caller, person) =
        (&case.call.host.caller.name, case.call.host.caller.person.as_deref().unwrap_or_default());
    let binding = Digest::of(&[caller, person, case.gate.guarded.identity(), &case.approval.tool, &rule]);
    let mut offer = GrantOffer::new(spans, binding, Digest::of(&[&tool.definition]));
    offer.owner = case.gate.guarded.owner();
    offer.scopes = scope::of(case, tool);
    offer.connection.clone_from(&case.call.host.connection);
    offer.needs_inbox = via == Via::Inbox;
    (!offer.spans.is_empty() && !offer.scopes.is_empty()).then_some(offer)
}

/// The id of a grant that lets the call run. If the store cannot tell, none does.
pub(in crate::gate) async fn use_grant(case: &Case<'_>, decision: &Decision<'_>) -> Option<String> {
    if case.approval.extras.grant.is_none() || case.call.brings_reply() || case.gate.guarded.must_ask() {
        return None;
    }
    let new = case.prompt(case.fingerprint(decision)).new;
    let used = case.gate.context.store.use_which_grant(&new, &case.call.host.connection).await;
    used.inspect_err(|error| tracing::warn!("could not look for a grant: {error}")).ok()?
}

/// Whether nobody saw this call's card, since a grant from another card settled it.
pub(in crate::gate) fn is_by_grant(approved: &Approved) -> bool {
    matches!(&approved.entry().question, Question::Approval(call) if call.extras.covered_by.is_some())
}

/// Whether a grant covers the call now. It may have been revoked, and a path may lead elsewhere.
pub(in crate::gate) async fn is_still_granted(case: &mut Case<'_>, decision: &Decision<'_>) -> bool {
    let tool = case.gate.guarded.find_tool(case.call, &case.approval.tool).await;
    case.approval.extras.grant = tool.and_then(|tool| offer(case, decision, &tool));
    let new = case.prompt(case.fingerprint(decision)).new;
    case.gate.context.store.has_grant(&new, &case.call.host.connection).await.unwrap_or(false)
}

/// Keeps a grant for this connection alive, if one came with the approval. The call runs even if that fails.
pub(in crate::gate) async fn start(case: &Case<'_>, approved: Approved) {
    let (host, store) = (&case.call.host, case.gate.context.store.clone());
    let grant = match store.start_grant(approved, &host.connection).await {
        Ok(Some(grant)) if grant.span == Span::Connection => grant,
        Ok(_) => return,
        Err(error) => return tracing::warn!("could not record a grant: {error}"),
    };
    let heartbeat = Heartbeat::new(Grant::LEASE / 3, host.gone.clone());
    host.leases.spawn(async move {
        while heartbeat.beat().await {
            match store.renew_grant(&grant.id).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => tracing::warn!("could not renew grant {}: {error}", grant.id),
            }
        }
        if let Err(error) = store.release_grant(&grant.id).await {
            tracing::warn!("could not end grant {}, which will lapse by itself: {error}", grant.id);
        }
    });
}
