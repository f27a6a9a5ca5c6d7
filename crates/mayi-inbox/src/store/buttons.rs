//! The buttons of a message in a chat. Each is bound to one question, one answer and one receiver, and the
//! store keeps only a digest of its secret.

use mayi_core::{Content, Digest, Outcome, random_id};

use super::db::query;
use super::{Channel, Decider, Entry, Reader, Store};
use crate::Error;

fn digest(receiver: &str, secret: &str) -> String {
    Digest::of(&["button", receiver, secret]).to_string()
}

impl Store {
    /// Makes a button for each answer, where `None` is a no. Returns their secrets.
    #[doc(hidden)]
    pub async fn make_buttons(
        &self,
        question: &str,
        receiver: &str,
        answers: &[Option<&Content>],
    ) -> Result<Vec<String>, Error> {
        let (mut tx, mut secrets) = (self.begin().await?, Vec::new());
        for answer in answers {
            let secret = random_id::<16>();
            query("INSERT INTO buttons (digest, question, content) VALUES ($1, $2, $3)")
                .bind(digest(receiver, &secret))
                .bind(question)
                .bind(answer.map(serde_json::to_string).transpose()?)
                .execute(&mut tx)
                .await?;
            secrets.push(secret);
        }
        tx.commit().await?;
        Ok(secrets)
    }

    /// Decides by a button, as one of the store's people or else as the owner of the data folder. Returns the
    /// question as it then is. Each person can use a button once, and only while its question is open.
    #[doc(hidden)]
    pub async fn press_button(
        &self,
        (receiver, secret): (&str, &str),
        person: Option<&str>,
        channel: Channel,
    ) -> Result<Entry, Error> {
        let key = digest(receiver, secret);
        let row =
            query("SELECT * FROM buttons WHERE digest = $1").bind(&key).optional(self.db().await?).await?;
        let row = row.ok_or(Error::Forbidden("mayi does not know this button"))?;
        let by = match person {
            Some(name) => Decider { channel, ..Decider::signed_in(&name.to_ascii_lowercase()) },
            None => Decider::local(channel),
        };
        let (id, presser) = (row.get::<String>("question")?, person.unwrap_or_default().to_ascii_lowercase());
        let mut pressed_by: Vec<String> = serde_json::from_str(&row.get::<String>("pressed_by")?)?;
        if self.get(&id).await?.settlement.is_some() {
            return Err(Error::Settled(id));
        }
        if pressed_by.contains(&presser) {
            return Err(Error::Forbidden("you have pressed this button already"));
        }
        let outcome = match row.get::<Option<String>>("content")? {
            Some(content) => Outcome::Accepted(serde_json::from_str(&content)?),
            None => Outcome::Declined(None),
        };
        let decided = self.decide(&id, outcome, &by).await;
        // A press that was refused is used up too, or its replay could count later. One that met a failing
        // store is not, so that it can be heard again.
        if !matches!(decided, Err(Error::Database(_) | Error::Unavailable(_))) {
            pressed_by.push(presser);
            let mut tx = self.begin().await?;
            let update = query("UPDATE buttons SET pressed_by = $2 WHERE digest = $1");
            update.bind(&key).bind(serde_json::to_string(&pressed_by)?).execute(&mut tx).await?;
            tx.commit().await?;
        }
        decided?;
        self.get(&id).await
    }

    /// Whether one of the store's people, or else the owner of the data folder, may decide a question.
    #[doc(hidden)]
    pub async fn may_decide(&self, entry: &Entry, person: Option<&str>) -> Result<bool, Error> {
        let reader = match person {
            Some(name) => self.person(name).await?.map(Reader::Person),
            None => Some(Reader::Local),
        };
        Ok(reader.is_some_and(|reader| reader.may_act_on(entry)))
    }
}
