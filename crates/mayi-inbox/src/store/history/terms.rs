//! The tokens by which a settled question is found. Words, filters and the audience share one inverted
//! index, so that any mix of them is one intersection.

use std::collections::BTreeSet;

use mayi_core::{Digest, Outcome, Question};
use unicode_normalization::UnicodeNormalization as _;

use crate::store::Tx;
use crate::store::db::{Row, query};
use crate::{Entry, Error};

/// How many different words of one question are indexed.
const MOST_WORDS: usize = 500;
/// In bytes. A longer word is indexed by its digest.
const LONGEST_WORD: usize = 32;
/// In characters.
const EXCERPT: usize = 140;

/// The value is a token's first letter.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Facet {
    Audience = b'a',
    Caller = b'c',
    LongWord = b'l',
    Pair = b'n',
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

/// Text without case, accents or compatibility forms: `İstanbul` is `istanbul`, however it is composed.
fn folded(text: &str) -> String {
    let is_accent = |c: &char| matches!(c, '\u{300}'..='\u{36F}');
    let plain: String = text.nfkd().filter(|c| !is_accent(c)).flat_map(char::to_lowercase).nfc().collect();
    plain.replace('ı', "i").replace('ς', "σ").replace('ß', "ss")
}

/// Whether its script is written without spaces between words: Thai, the kana and the Han characters.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// The tokens of a text, which are the same for a question and for a search.
///
/// Besides words there are pairs of neighbours, where order matters: in a version or an address, and among
/// the characters of a script without spaces.
pub(super) fn words(text: &str) -> Vec<String> {
    let text = folded(text);
    let (mut tokens, mut previous, mut rest) = (Vec::new(), "", text.as_str());
    while let Some(start) = rest.find(char::is_alphanumeric) {
        let (gap, from_word) = rest.split_at(start);
        let first = from_word.chars().next().unwrap_or_default();
        let length = match is_unspaced(first) {
            true => first.len_utf8(),
            false => {
                from_word.find(|c: char| !c.is_alphanumeric() || is_unspaced(c)).unwrap_or(from_word.len())
            }
        };
        let word = &from_word[..length];
        tokens.push(if word.len() > LONGEST_WORD { Facet::LongWord.token(word) } else { format!("w{word}") });
        let is_in_a_run = gap.is_empty() && is_unspaced(first) && previous.starts_with(is_unspaced);
        let is_in_a_number =
            gap == "." && first.is_ascii_digit() && previous.ends_with(|c: char| c.is_ascii_digit());
        if is_in_a_run || is_in_a_number {
            tokens.push(Facet::Pair.token(&format!("{previous}{gap}{word}")));
        }
        (previous, rest) = (word, &from_word[length..]);
    }
    tokens
}

/// The line of a question in which a search found its words, cut to the part around them.
pub(crate) fn what_matches(entry: &Entry, search: &str) -> Option<String> {
    let wanted = words(search);
    let hits = |text: &str| {
        words(text).into_iter().filter(|token| wanted.contains(token)).collect::<BTreeSet<_>>().len()
    };
    let texts = texts(entry);
    let lines = texts.iter().flat_map(|text| text.lines()).take(MOST_WORDS);
    let (_, line) = lines
        .map(|line| (hits(line), line))
        .filter(|(hits, _)| *hits > 0)
        .min_by_key(|it| usize::MAX - it.0)?;
    let parts: Vec<_> = line.split_whitespace().take(4 * MOST_WORDS).collect();
    let start = parts.iter().position(|part| hits(part) > 0).unwrap_or(0).saturating_sub(4);
    let excerpt: String = parts[start..].join(" ").chars().take(EXCERPT).collect();
    Some(if start > 0 { format!("… {excerpt}") } else { excerpt })
}

/// Makes the settled question in `row` findable.
pub(in crate::store) async fn index(tx: &mut Tx, row: &Row) -> Result<(), Error> {
    let entry = Entry::from_row(row)?;
    let terms = of(&entry, &row.get::<String>("status")?);
    query("UPDATE questions SET terms = $2 WHERE id = $1")
        .bind(entry.id)
        .bind(terms)
        .execute(tx)
        .await
        .map(drop)
}

/// What a question can be found by. Short texts come first, since only so many words are indexed.
fn texts(entry: &Entry) -> Vec<String> {
    // A search must not confirm a guess at a secret.
    let question = entry.question.masked();
    let mut texts = vec![entry.id.clone(), entry.server.clone()];
    texts.extend(people(entry).into_iter().map(String::from));
    if let Some(Outcome::Declined(Some(reason))) = entry.settlement.as_ref().map(|it| &it.outcome) {
        texts.push(reason.clone());
    }
    let mut values = Vec::new();
    match &question {
        Question::Approval(call) => {
            texts.push(call.tool.clone());
            texts.extend(call.message.iter().chain(call.risk.iter().flat_map(|risk| &risk.reasons)).cloned());
            values.extend([&call.arguments].into_iter().chain(call.extras.edited()));
        }
        Question::Link(link) => texts.extend([question.summary(&entry.server), link.url.clone()]),
        Question::Review(review) => {
            texts.push(question.summary(&entry.server));
            values.extend(&review.context);
        }
        _ => texts.push(question.summary(&entry.server)),
    }
    let mut leaves: Vec<_> = values.iter().flat_map(|value| value.leaves()).collect();
    leaves.sort_by_key(|leaf| leaf.is_block());
    // The words of a huge value past this would not be indexed anyway.
    let start = |text: &str| text.chars().take(MOST_WORDS * LONGEST_WORD).collect::<String>();
    texts.extend(leaves.iter().take(MOST_WORDS).map(|leaf| format!("{}: {}", leaf.path, start(&leaf.text))));
    texts
}

/// Who was behind the call, voted or decided.
fn people(entry: &Entry) -> Vec<&str> {
    let decider = entry.settlement.as_ref().and_then(|it| Some(it.by.as_ref()?.name.as_str()));
    entry.person.as_deref().into_iter().chain(entry.votes.iter().map(|it| it.by())).chain(decider).collect()
}

fn of(entry: &Entry, status: &str) -> String {
    let mut facets =
        vec![(Facet::Server, &*entry.server), (Facet::Caller, &*entry.caller), (Facet::Outcome, status)];
    facets.extend(entry.audience().into_iter().map(|name| (Facet::Audience, name)));
    if let Question::Approval(call) = &entry.question {
        facets.push((Facet::Tool, &call.tool));
    }
    let mut terms = BTreeSet::new();
    for word in texts(entry).iter().flat_map(|text| words(text)) {
        if terms.insert(word) && terms.len() == MOST_WORDS {
            break;
        }
    }
    terms.extend(facets.into_iter().map(|(facet, value)| facet.token(value)));
    terms.extend(people(entry).into_iter().map(|name| Facet::Person.token(&name.to_ascii_lowercase())));
    Vec::from_iter(terms).join(" ")
}
