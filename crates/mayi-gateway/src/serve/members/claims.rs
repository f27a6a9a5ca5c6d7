//! Which resources and tools a server has claimed by listing them.

use std::collections::HashSet;

use mayi_core::json::Object;
use wildmatch::WildMatch;

/// What one server has listed.
#[derive(Default)]
pub(crate) struct Claims {
    uris: HashSet<String>,
    templates: Vec<String>,
    tools: HashSet<String>,
    /// The URIs of its MCP Apps, which a server need not list as resources.
    apps: HashSet<String>,
}

/// How well a server's lists fit a URI, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Scheme,
    /// With this many fixed characters.
    Template(usize),
    Listed,
}

impl Claims {
    pub(crate) fn set_resources(&mut self, entries: &[String]) {
        self.uris = each(entries, "uri").collect();
    }

    pub(crate) fn set_templates(&mut self, entries: &[String]) {
        self.templates = each(entries, "uriTemplate").collect();
    }

    pub(crate) fn set_tools(&mut self, entries: &[String]) {
        self.tools = each(entries, "name").collect();
        self.apps = entries.iter().filter_map(|entry| app_of(&Object::parse(entry).ok()?)).collect();
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.tools.contains(name)
    }

    /// Whether one of its apps might call a tool by this name. An app knows nothing of a prefix.
    pub(crate) fn has_tool_for_apps(&self, name: &str) -> bool {
        !self.apps.is_empty() && self.has_tool(name)
    }

    pub(crate) fn fit(&self, uri: &str) -> Option<Fit> {
        if self.uris.contains(uri) || self.apps.contains(uri) {
            return Some(Fit::Listed);
        }
        let globs = self.templates.iter().map(|template| {
            let fixed = template.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after));
            fixed.collect::<Vec<_>>().join("*")
        });
        let by_template = globs.filter(|glob| WildMatch::new(glob).matches(uri)).map(|glob| glob.len()).max();
        let has_scheme = |known: &String| known.split(':').next() == uri.split(':').next();
        let by_scheme = || self.uris.iter().chain(&self.templates).any(has_scheme).then_some(Fit::Scheme);
        by_template.map(Fit::Template).or_else(by_scheme)
    }
}

/// The URI of the app that shows a tool's results. Older servers give it under a flat key.
pub(crate) fn app_of(tool: &Object<'_>) -> Option<String> {
    let meta = tool.child("_meta");
    meta.child("ui").read("resourceUri").or_else(|| meta.read("ui/resourceUri"))
}

fn each(entries: &[String], key: &str) -> impl Iterator<Item = String> {
    entries.iter().filter_map(move |entry| Object::parse(entry).ok()?.read(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_uri_fits_better_than_a_template_and_that_better_than_a_scheme() {
        let templates = vec!["db://rows/{id}.json".into()];
        let claims = Claims { uris: ["db://a".into()].into(), templates, ..Claims::default() };
        let fits = ["db://a", "db://rows/7.json", "db://b", "file:///a"].map(|uri| claims.fit(uri));
        assert_eq!(fits, [Some(Fit::Listed), Some(Fit::Template(16)), Some(Fit::Scheme), None]);
    }
}
