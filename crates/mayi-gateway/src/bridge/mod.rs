//! A cleared call's rounds with the server.

use std::sync::Arc;

use futures_util::future::try_join_all;
use mayi_core::json::Object;

use crate::host::Call;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, may_ask};
use crate::wrap::Gateway;

pub(crate) async fn run(gateway: &Gateway, call: &Arc<Call>) -> Message {
    let response = call.cancelled.run_until_cancelled(rounds(gateway, call)).await;
    response.unwrap_or_else(|| call.error(INTERNAL_ERROR, "the call was cancelled"))
}

async fn rounds(gateway: &Gateway, call: &Arc<Call>) -> Message {
    if !call.is_modern || !may_ask(call.method()) {
        return gateway.upstream.exchange(call.request.clone(), Some(call)).await;
    }
    let first = call
        .request
        .edited(|params| ["requestState", "inputResponses"].into_iter().for_each(|key| params.remove(key)));
    let mut request = first.clone();
    for _ in 0..=gateway.options.limits.rounds {
        let response = gateway.upstream.exchange(request, Some(call)).await;
        let result = response.body();
        if result.read("resultType") != Some("input_required") {
            return response;
        }
        let inputs = result.child("inputRequests");
        let seats: Vec<_> =
            inputs.members().map(|(key, _)| (key, call.seat(key), inputs.child(key))).collect();
        let replies = try_join_all(seats.into_iter().map(async |(key, mut seat, input)| {
            let method: String = input.read("method").unwrap_or_default();
            seat.put(&method, input.get("params").unwrap_or_default(), None)
                .await
                .body
                .map(|body| (key, body))
        }));
        let mut responses = Object::default();
        match replies.await {
            Ok(replies) => replies.into_iter().for_each(|(key, body)| responses.set(key, body)),
            Err(error) => return Message::raw_error(Some(&call.id), error),
        }
        request = first.clone().addressed(&gateway.upstream.ids.next()).edited(|params| {
            params.set("inputResponses", responses);
            result.get("requestState").inspect(|state| params.set("requestState", state));
        });
    }
    call.error(INTERNAL_ERROR, "the server asked for input too many times (limit rounds)")
}
