//! mayi's inbox: the durable list of questions, its audit trail and its web page.

mod error;
mod home;
mod store;

pub use error::Error;
pub use home::Home;
pub use store::{
    Approved, Channel, Collected, Decider, Entry, Event, Head, NewQuestion, Record, Settlement, Store, Watch,
};
