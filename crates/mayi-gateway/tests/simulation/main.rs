//! The gateway in memory, on a paused clock, between scripted hosts, servers and people.
//!
//! Nothing here starts a process, opens a socket or waits in real time. `histories` runs seeded random
//! histories; each other module plays out one subject's cases.

#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod advice;
mod always;
mod bad_input;
mod bridge;
mod bridge_asking;
mod bridge_bad_input;
mod bridge_forms;
mod bridge_links;
mod bridge_routing;
mod bridge_support;
mod card;
mod card_edit;
mod card_grants;
mod card_preview;
mod costs;
mod day;
mod decisions;
mod definitions;
mod flows;
mod gate;
mod gate_dialog;
mod histories;
mod hub;
mod hub_carrying;
mod limits;
mod own_tools;
mod pending;
mod policy;
mod quirks;
mod record;
mod refusals;
mod relay;
mod risk;
mod rules;
mod server_tasks;
mod state;
mod strays;
mod support;
mod tasks;
mod tasks_under_serve;
mod timeouts;
mod translate;
mod translate_notifications;
mod waiting_tools;
