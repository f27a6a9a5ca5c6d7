//! mayi's inbox: the durable list of questions, its audit trail and its web page.

mod error;
mod home;
mod page;
mod schema;
#[doc(hidden)]
pub mod serving;
mod store;
mod sync;

pub use error::Error;
pub use home::Home;
pub use page::{Attempt, Page, Provider, ProviderReply, SignInError, Team, Visitor, open_browser, router};
#[doc(hidden)]
pub use page::{Connector, PersonalServer, SignInLink};
pub use schema::check_arguments;
#[cfg(feature = "postgres")]
pub use store::DatabaseUrl;
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub use store::simulation;
pub use store::{
    Account, ApiKey, Approved, Approvers, Channel, Collected, Decider, Entry, Event, Grant, Head, Item,
    Lease, NewQuestion, Person, Pruned, Recipient, Record, Settlement, Shelf, Store, Turn, Vote, Watch,
};
#[doc(hidden)]
pub use store::{
    Cause, Credentials, Definition, EndedCall, Lister, Objection, Revoked, Spending, State, Status, Vetter,
};
