//! What the inbox's card offers besides yes and no: an edit, a grant and a preview.

mod edit;
mod grant;
mod preview;

pub(crate) use self::edit::Edit;
pub(super) use self::edit::{must_ask_again, offer as offer_edit};
pub(super) use self::grant::{
    is_by_grant, is_still_granted, offer as offer_grant, start as start_grant, use_grant,
};
pub(super) use self::preview::attach as attach_preview;
