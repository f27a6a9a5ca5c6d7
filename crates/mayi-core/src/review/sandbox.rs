//! A panel as a document of its own, with the policy that confines it.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest as _, Sha256};

use super::{Display, Panel, Review};

const SCRIPT: &str = include_str!("../../assets/panel.js");
const STYLE: &str = include_str!("../../assets/panel.css");

/// For a frame with `sandbox="allow-scripts"`. It posts `{height}` and `{link}` to its parent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// The whole page, with the policy in it.
    pub html: String,
    /// Its Content-Security-Policy.
    pub policy: String,
}

impl Display {
    /// What to frame. The template's scripts run in it.
    pub fn document(&self) -> Document {
        document(&self.panel, &format!("'unsafe-inline'{}", origins(&self.panel)))
    }
}

impl Review {
    /// What to frame. The template's scripts do not run, so they cannot change what is being decided.
    pub fn document(&self) -> Option<Document> {
        Some(document(self.panel.as_ref()?, &format!("'sha256-{}'", STANDARD.encode(Sha256::digest(SCRIPT)))))
    }
}

fn origins(panel: &Panel) -> String {
    panel.origins.iter().flat_map(|origin| [" ".into(), origin.to_string()]).collect()
}

fn document(panel: &Panel, scripts: &str) -> Document {
    let (origins, fragment) = (origins(panel), &panel.html);
    let policy = format!(
        "default-src 'none'; script-src {scripts}; style-src 'unsafe-inline'{origins}; img-src data:{origins}; \
         font-src data:{origins}; media-src data:{origins}; form-action 'none'; base-uri 'none'"
    );
    let html = format!(
        "<!doctype html><html lang=\"en\" data-theme=\"light\"><head><meta charset=\"utf-8\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\
         <meta name=\"referrer\" content=\"no-referrer\"><title>View</title><style>{STYLE}</style>\
         <script type=\"module\">{SCRIPT}</script></head><body>{fragment}</body></html>"
    );
    Document { html, policy }
}
