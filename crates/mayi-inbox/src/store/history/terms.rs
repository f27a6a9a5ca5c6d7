//! The tokens by which a settled question is found. Words, filters and the audience share one inverted
//! index, so that any mix of them is one intersection.

use std::collections::BTreeSet;

use mayi_core::{Digest, Outcome, Question};

use crate::store::Tx;
use crate::store::db::query;
use crate::{Entry, Error};

/// How many different words of one question are indexed.
const MOST_WORDS: usize = 500;
/// In bytes. A longer word is indexed by its digest.
const LONGEST_WORD: usize = 32;

/// The value is a token's first letter.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Facet {
    Audience = b'a',
    Caller = b'c',
    LongWord = b'l',
    Outcome = b'o',
    Person = b'p',
    Server = b's',
    Tool = b't',
}

impl Facet {
    pub(super) fn token(self, value: &str) -> String {
        format!("{}{:.24}", char::from(self as u8), Digest::of(&[value]).to_string())
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(|word| {
        let word = word.to_lowercase();
        if word.len() > LONGEST_WORD { Facet::LongWord.token(&word) } else { format!("w{word}") }
    })
}

/// Makes a settled question findable.
pub(in crate::store) async fn index(tx: &mut Tx, id: &str) -> Result<(), Error> {
    let row = query("SELECT * FROM questions WHERE id = $1").bind(id).one(&mut *tx).await?;
    let terms = of(&Entry::from_row(&row)?, &row.get::<String>("status")?);
    query("UPDATE questions SET terms = $2 WHERE id = $1").bind(id).bind(terms).execute(tx).await.map(drop)
}

fn of(entry: &Entry, status: &str) -> String {
    // A search must not confirm a guess at a secret.
    let question = entry.question.masked();
    let mut texts = vec![entry.id.clone(), entry.server.clone()];
    let mut facets =
        vec![(Facet::Server, &*entry.server), (Facet::Caller, &*entry.caller), (Facet::Outcome, status)];
    facets.extend(entry.audience().into_iter().map(|name| (Facet::Audience, name)));
    let mut people: Vec<_> =
        entry.person.as_deref().into_iter().chain(entry.votes.iter().map(|it| it.by())).collect();
    if let Some(settlement) = &entry.settlement {
        people.extend(settlement.by.as_ref().map(|by| by.name.as_str()));
        if let Outcome::Declined(Some(reason)) = &settlement.outcome {
            texts.push(reason.clone());
        }
    }
    if let Question::Approval(call) = &question {
        facets.push((Facet::Tool, &call.tool));
        texts.push(call.tool.clone());
        let mut leaves = call.arguments.leaves();
        leaves.extend(call.extras.edited().iter().flat_map(|edited| edited.leaves()));
        leaves.sort_by_key(|leaf| leaf.is_block());
        texts.extend(leaves.iter().map(|leaf| format!("{} {}", leaf.path, leaf.text)));
    } else {
        texts.push(question.summary(&entry.server));
    }
    if let Question::Review(review) = &question {
        let context = review.context.as_ref().map(|context| context.masked());
        let leaves = context.iter().flat_map(|context| context.leaves());
        texts.extend(leaves.map(|leaf| format!("{} {}", leaf.path, leaf.text)));
    }
    let mut terms = BTreeSet::new();
    for word in texts.iter().flat_map(|text| words(text)) {
        if terms.insert(word) && terms.len() == MOST_WORDS {
            break;
        }
    }
    terms.extend(facets.into_iter().map(|(facet, value)| facet.token(value)));
    terms.extend(people.into_iter().map(|name| Facet::Person.token(&name.to_ascii_lowercase())));
    Vec::from_iter(terms).join(" ")
}
