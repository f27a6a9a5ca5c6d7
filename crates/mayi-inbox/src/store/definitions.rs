//! Each tool's definition, as it was first seen or last approved.

use std::collections::HashMap;

use mayi_core::Digest;
use mayi_core::text::visible_line;

use super::audit::{Event, Record};
use super::db::query;
use super::{Store, grants};
use crate::Error;

/// One server, as one caller has it.
#[derive(Debug)]
#[doc(hidden)]
pub struct Lister {
    /// Tells the server from others, across restarts.
    pub identity: String,
    /// Its name as people see it.
    pub server: String,
    pub caller: String,
}

#[derive(Debug)]
#[doc(hidden)]
pub struct Definition {
    pub server: String,
    pub tool: String,
    /// As JSON.
    pub text: String,
}

/// A definition that differs from the one that was seen last.
struct Sighting<'a> {
    tool: &'a str,
    definition: &'a str,
    accepted: String,
}

impl Lister {
    /// Stands for the server and the caller.
    pub fn owner(&self) -> String {
        Digest::of(&[&self.identity, &self.caller]).to_string()
    }

    fn id_of(&self, tool: &str) -> String {
        Digest::of(&[&self.identity, &self.caller, tool]).to_string()
    }
}

fn digest(definition: &str) -> String {
    Digest::of(&[definition]).to_string()
}

/// A tool's definition is accepted as it is, unless its server's name has had only other ones.
fn first_pin<'a>(earlier: Option<&'a Vec<String>>, definition: &'a str) -> &'a str {
    let others = earlier.filter(|all| all.iter().all(|it| it != definition));
    others.and_then(|all| all.first()).map_or(definition, String::as_str)
}

impl Store {
    /// The accepted definition of each of the `listed` tools, which are names with their definitions.
    /// A new tool's is accepted as it is, and a change is recorded once.
    #[doc(hidden)]
    pub async fn pin_definitions(
        &self,
        lister: &Lister,
        listed: &[(&str, &str)],
    ) -> Result<Vec<String>, Error> {
        let select =
            query("SELECT id, accepted, latest FROM definitions WHERE owner = $1").bind(lister.owner());
        let mut known = HashMap::<String, (String, String)>::new();
        for row in select.all(self.db().await?).await? {
            known.insert(row.get("id")?, (row.get("accepted")?, row.get("latest")?));
        }
        let has_new_tools = listed.iter().any(|(tool, _)| !known.contains_key(&lister.id_of(tool)));
        let earlier = if has_new_tools { self.accepted_under_name(lister).await? } else { HashMap::new() };
        let (mut accepted, mut news) = (Vec::new(), Vec::new());
        for &(tool, definition) in listed {
            let (pinned, latest) = match known.remove(&lister.id_of(tool)) {
                Some((pinned, latest)) => (pinned, Some(latest)),
                None => (first_pin(earlier.get(&*visible_line(tool)), definition).into(), None),
            };
            if latest != Some(digest(definition)) {
                news.push(Sighting { tool, definition, accepted: pinned.clone() });
            }
            accepted.push(pinned);
        }
        // What was read still holds on a full disk.
        if !news.is_empty()
            && let Err(error) = self.note_definitions(lister, &news).await
        {
            tracing::warn!(
                "could not record the definitions of {}'s tools: {error}",
                visible_line(&lister.server)
            );
        }
        Ok(accepted)
    }

    /// Another folder or a new version on its command line makes a server another, and that must not wipe its
    /// slate. So it starts from what was accepted under its name. One remote caller is never shown another's.
    async fn accepted_under_name(&self, lister: &Lister) -> Result<HashMap<String, Vec<String>>, Error> {
        let mut by_tool = HashMap::<String, Vec<String>>::new();
        if lister.caller != "local" {
            return Ok(by_tool);
        }
        let select =
            query("SELECT DISTINCT tool, accepted FROM definitions WHERE server = $1 ORDER BY accepted");
        for row in select.bind(&*visible_line(&lister.server)).all(self.db().await?).await? {
            by_tool.entry(row.get("tool")?).or_default().push(row.get("accepted")?);
        }
        Ok(by_tool)
    }

    async fn note_definitions(&self, lister: &Lister, news: &[Sighting<'_>]) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        for &Sighting { tool, definition, ref accepted } in news {
            let upsert = query(
                "INSERT INTO definitions (id, owner, server, tool, accepted, latest) VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (id) DO UPDATE SET latest = $6 WHERE definitions.latest <> $6 RETURNING accepted",
            );
            let upsert = upsert.bind(lister.id_of(tool)).bind(lister.owner());
            let upsert = upsert.bind(&*visible_line(&lister.server)).bind(&*visible_line(tool));
            let Some(row) = upsert.bind(accepted).bind(digest(definition)).optional(&mut tx).await? else {
                continue;
            };
            if row.get::<String>("accepted")? != definition {
                let record = Record {
                    caller: lister.caller.clone(),
                    server: lister.server.clone(),
                    tool: Some(tool.into()),
                    ..Record::bare(Event::DefinitionChanged, "tool")
                };
                tx.record(record);
            }
        }
        self.commit(tx).await
    }

    /// Takes a person's yes to a tool's new definition. Its lasting grants go on under that.
    #[doc(hidden)]
    pub async fn accept_definition(
        &self,
        lister: &Lister,
        tool: &str,
        definition: &str,
    ) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let select = query("SELECT accepted FROM definitions WHERE id = $1").bind(lister.id_of(tool));
        let Some(row) = select.optional(&mut tx).await? else { return Ok(()) };
        query("UPDATE definitions SET accepted = $2 WHERE id = $1")
            .bind(lister.id_of(tool))
            .bind(definition)
            .execute(&mut tx)
            .await?;
        query("UPDATE grants SET definition = $2 WHERE definition = $1 AND owner = $3 AND expires_at = $4")
            .bind(digest(&row.get::<String>("accepted")?))
            .bind(digest(definition))
            .bind(lister.owner())
            .bind(grants::NEVER)
            .execute(&mut tx)
            .await?;
        tx.commit().await
    }

    /// Every tool that a server has listed.
    #[doc(hidden)]
    pub async fn definitions(&self) -> Result<Vec<Definition>, Error> {
        let select = query("SELECT DISTINCT server, tool, accepted FROM definitions ORDER BY server, tool");
        let mut all = Vec::new();
        for row in select.all(self.db().await?).await? {
            all.push(Definition {
                server: row.get("server")?,
                tool: row.get("tool")?,
                text: row.get("accepted")?,
            });
        }
        Ok(all)
    }
}
