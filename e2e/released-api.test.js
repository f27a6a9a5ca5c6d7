// The check of the Rust API, on small crates that go through the real rustdoc.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { breaks } from "../compat/api/compare.mjs";
import { listFeatures, listItems } from "../compat/api/listing.mjs";
import { ROOT } from "./support/world.js";

const folder = mkdtempSync(join(tmpdir(), "mayi-api-"));
after(() => rmSync(folder, { recursive: true }));

function compile(program, name, input, flags) {
  const usual = ["-", "--edition=2024", "--crate-type=lib", "--cap-lints=allow", '--cfg=feature="extra"'];
  execFileSync(program, [...usual, "--crate-name", name, "--out-dir", folder, ...flags], { input });
}

function document(name, source, flags = []) {
  compile(join(ROOT, "scripts/rustdoc-json"), name, source, flags);
  return [name, JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"))];
}

const SOURCE = `
  mod private {
    pub struct Remote { url: String }
    impl Remote { pub fn new(url: &str) -> Self { loop {} } }
    impl Clone for Remote { fn clone(&self) -> Self { loop {} } }
  }
  pub use private::Remote;
  pub fn connect<T: Send + Sync>(remote: Remote, tries: T) {}
  pub struct Point { pub x: u8 }
  #[non_exhaustive] pub struct Options { pub wait: u8 }
  pub enum Via { Host, Inbox(u8) }
  #[non_exhaustive] pub enum Error { Full }
  pub trait Ledger { fn spend(&self); fn flush(&self) {} }
  #[doc(hidden)] pub fn internal() {}
`;
const RELEASED = listItems(new Map([document("it", SOURCE)]), ["it"], []);

function breaksOf(...edits) {
  let source = SOURCE;
  for (const [from, to] of edits) {
    assert.ok(source.includes(from), from);
    source = source.replace(from, to);
  }
  return breaks(RELEASED, listItems(new Map([document("it", source)]), ["it"], RELEASED)).join("\n");
}

for (const [change, from, to, expected] of [
  ["a removed function", "pub fn connect", "fn connect", /^missing: fn it::connect</],
  ["a hidden function", "pub fn connect", "#[doc(hidden)] pub fn connect", /^missing: fn it::connect</],
  ["a changed signature", "url: &str", "url: String", /^changed: fn it::Remote::new\(&str\).*\n.*String\)/],
  ["a new bound", "Send + Sync", "Send + Sync + Copy", /^changed: fn it::connect/],
  ["a lost Send", "url: String", "url: std::rc::Rc<str>", /missing: impl std::marker::Send for it::Remote/],
  [
    "a lost impl",
    "impl Clone",
    "#[cfg(any())] impl Clone",
    /^missing: impl std::clone::Clone for it::Remote$/,
  ],
  ["a field's new type", "wait: u8", "wait: u16", /^changed: field it::Options.wait: u8/],
  ["a removed variant", "Full", "", /missing: variant it::Error::Full/],
  ["a new variant", "Host,", "Host, Phone,", /^changed: exhaustive it::Via {Host, Inbox}/],
  ["a variant's new field", "Inbox(u8)", "Inbox(u8, u8)", /^changed: exhaustive it::Via::Inbox/],
  ["a new field", "pub x: u8", "pub x: u8, pub y: u8", /^changed: exhaustive it::Point {x}/],
  ["a new private field", "pub x: u8", "pub x: u8, y: u8", /^missing: exhaustive it::Point {x}$/],
  ["a new required method", "fn spend", "fn undo(&self); fn spend", /^ +new: required it::Ledger::undo$/],
  ["a lost default", "fn flush(&self) {}", "fn flush(&self);", /new: required it::Ledger::flush/],
  [
    "a newly needed feature",
    "pub use",
    '#[cfg(feature = "extra")] pub use',
    /new: gated it::Remote by extra/,
  ],
]) {
  test(`${change} is a break`, () => assert.match(breaksOf([from, to]), expected));
}

test("additions and private changes are no break", () => {
  const found = breaksOf(
    ["mod private", "pub mod early { pub use crate::Remote; } mod moved"],
    ["use private::Remote", "use moved::*"],
    ["new(url: &str) -> Self", "new(text: &str) -> Remote"],
    ["pub fn connect<T: Send + Sync>", "pub const fn connect<T>"],
    ["tries: T) {}", "tries: T) where T: Sync + Send { loop {} }"],
    ["pub wait: u8", "pub wait: u8, pub expire: u8"],
    ["Full", "Full, Locked"],
    ["fn spend(&self);", "fn spend(&self) {} fn undo(&self) {}"],
    ["#[doc(hidden)] pub fn internal() {}", "pub trait Clock { fn now(&self); }"],
  );
  assert.equal(found, "");
});

test("a type may move to a private crate, and is still checked there", () => {
  const [module] = SOURCE.match(/mod private {.*?\n {2}}/s);
  const check = (moved) => {
    const transport = `${moved} pub use private::Remote;`;
    compile("rustc", "transport", transport, ["--emit=metadata"]);
    const facade = SOURCE.replace(module, "").replace("private::Remote", "transport::Remote");
    const extern = `--extern=transport=${join(folder, "libtransport.rmeta")}`;
    const crates = new Map([document("transport", transport), document("it", facade, [extern])]);
    return breaks(RELEASED, listItems(crates, ["it"], RELEASED)).join("\n");
  };
  assert.equal(check(module), "");
  assert.match(check(module.replace("pub fn new", "fn new")), /^missing: fn it::Remote::new/);
});

test("a feature must stay, and stay a default", () => {
  const before = listFeatures("it", { default: ["http"], http: ["dep:a"], inbox: [] });
  const check = (features) => breaks(before, listFeatures("it", features));
  assert.deepEqual(check({ default: ["http"], http: ["dep:b"], inbox: [], more: [] }), []);
  assert.deepEqual(check({ default: [], http: [] }), [
    "missing: feature it/default enables http",
    "missing: feature it/inbox",
  ]);
});

test("an unknown format of rustdoc's JSON is named", () => {
  assert.throws(() => listItems(new Map([["it", { format_version: 1 }]]), ["it"], []), /format 1.*unknown/);
});
