//! mayi's inbox: the durable list of questions, its audit trail and its web page.

mod error;
mod home;
mod page;
mod schema;
mod store;

pub use error::Error;
pub use home::Home;
pub use page::{Attempt, Provider, ProviderReply, SignInError, Team, Page, Visitor, open_browser, router};
pub use schema::check_arguments;
#[cfg(feature = "postgres")]
pub use store::DatabaseUrl;
pub use store::{
    Account, Approvers, Person, Vote, ApiKey, Approved, Channel, Collected, Decider, Entry, Event, Grant, Head, Item, NewQuestion, Pruned,
    Record, Settlement, Shelf, Store, Watch,
};
