// The preview, the editor and grants in Chromium, with the real server-filesystem.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, card, connected, open, press } from "./support/browser.js";
import { configFile } from "./support/config.js";
import { connect } from "./support/hosts.js";
import { assertRan, textOf } from "./support/protocol.js";
import { filesystem, tapped } from "./support/servers.js";
import { World } from "./support/world.js";

const RULES = [
  { tool: "edit_file", action: "ask", preview: { dry_run: { dryRun: true } }, edit: ["edits"] },
  { tool: "write_file", action: "ask", edit: true },
];

async function files(t, browserOptions) {
  const world = new World(t);
  const server = tapped(world, filesystem(world));
  const options = [...configFile(world, { rules: RULES }).options, "--no-open", "--name", "files"];
  const host = await connect(world, { server, name: "editor", options });
  return { server, host, page: await open(world, browserOptions) };
}

test("edit_file shows its diff, and a refused edit can be mended", async (t) => {
  const { server, host, page } = await files(t);
  const before = "# Plan\n\nShip on Friday.\n-- <b>draft</b>\nTell the team.\n";
  server.write("plan.md", before);
  const edits = [{ oldText: "Ship on Friday.\n-- <b>draft</b>", newText: "Ship on Monday.\u202e" }];
  const call = host.call("edit_file", { path: server.path("plan.md"), edits, dryRun: false });
  const shown = card(page, "plan.md");
  await shown.waitFor();
  assert.deepEqual(await shown.locator("del").allInnerTexts(), ["-Ship on Friday.", "--- <b>draft</b>"]);
  assert.deepEqual(await shown.locator("ins").allInnerTexts(), ["+Ship on Monday.⟨U+202E⟩"]);
  assert.equal(server.read("plan.md"), before);

  await shown.getByText("Edit the arguments").click();
  const box = shown.getByLabel("edits");
  assert.match(await box.inputValue(), /Monday\.\\u202e/);
  for (const [text, button, problem] of [
    ["[{", "Approve as edited", /not usable JSON/],
    ['[{"oldText": "Friday"}]', "Approve as edited", /at edits\/0, "newText" is a required/],
    ['[{"oldText": "Friday", "newText": "Tuesday"}]', "Approve", /press “Approve as edited”/],
  ]) {
    await box.fill(text);
    await press(shown, button);
    await shown.getByText(problem).waitFor();
  }
  await shown.getByText("Always allow calls like this").click();
  await assertAccessible(page);
  await press(shown, "Approve as edited");
  assert.match(textOf(await call), /"edits" is now .*Tuesday/);
  assert.equal(server.read("plan.md"), before.replace("Friday", "Tuesday"));
  assert.deepEqual(
    server.calls().map((it) => it.arguments.dryRun),
    [true, false],
  );

  await page.getByRole("link", { name: "History" }).click();
  await page.getByText("Details").click();
  assert.match(
    await shown.innerText(),
    /Monday.*instead \(changed: edits\).*Tuesday.*arguments were edited/s,
  );

  host.call("edit_file", { path: server.path("gone.md"), edits });
  await page.getByRole("link", { name: "Waiting" }).click();
  assert.match(await card(page, "gone.md").innerText(), /No preview from edit_file: .*ENOENT/);
});

for (const javaScriptEnabled of [true, false]) {
  test(`text is edited as text, and the rest stays exact (script: ${javaScriptEnabled})`, async (t) => {
    const { server, host, page } = await files(t, { javaScriptEnabled });
    const shown = async (text) => {
      while (!(await card(page, text).count())) await page.reload();
      await card(page, text).getByText("Edit the arguments").click();
      return card(page, text);
    };
    for (const [name, content] of [
      ["lf", '\n\n"a"\n\t</textarea>\n'],
      ["crlf", "a\r\nb\r\0"],
    ]) {
      const call = host.call("write_file", { path: server.path(`${name}.old`), content });
      const editor = await shown(`${name}.old`);
      await editor.getByLabel("path").fill(server.path(name));
      await press(editor, "Approve as edited");
      assert.deepEqual((await call)._meta["mayi/edited"].changed, ["path"]);
      assert.deepEqual([server.read(name), server.read(`${name}.old`)], [content, undefined]);
      await page.getByRole("link", { name: "Waiting" }).click();
    }
    const call = host.call("write_file", { path: server.path("typed"), content: "x" });
    const editor = await shown("typed");
    await editor.getByLabel("content").fill("one\n“two”\n");
    await press(editor, "Approve");
    await editor.getByText("you changed this").waitFor();
    await press(editor, "Approve as edited");
    assertRan(await call);
    assert.equal(server.read("typed"), "one\n“two”\n");
  });
}

test("a grant is given on the card, listed, and revoked", async (t) => {
  const { server, host, page } = await files(t);
  await connected(page);
  const write = (name) => host.call("write_file", { path: server.path(name), content: "text" });
  const first = write("first.md");
  await card(page, "first.md").getByText("Always allow calls like this").click();
  await press(card(page, "first.md"), "Grant for this connection");
  assertRan(await first);
  assertRan(await write("second.md"));

  await page.getByRole("link", { name: "Grants" }).click();
  assert.match(await card(page, "write_file").innerText(), /write_file on files.*through editor. Used once/s);
  await assertAccessible(page);
  await press(card(page, "write_file"), "Revoke");
  await page.getByText("No grants").waitFor();
  write("third.md");
  await page.getByRole("link", { name: "Waiting" }).click();
  await card(page, "third.md").waitFor();
  assert.equal(server.read("third.md"), undefined);
});

test("a call too long for its boxes can still be edited and decided", async (t) => {
  const { server, host, page } = await files(t);
  const content = "ü".repeat(400_000);
  const call = host.call("write_file", { path: server.path("old"), content });
  const shown = page.locator("article");
  await shown.getByRole("link", { name: "Read it whole, and decide" }).click();
  await shown.getByText("Edit the arguments").click();
  await shown.getByText("Too long to edit here: content.").waitFor();
  await shown.getByLabel("path").fill(server.path("new"));
  await press(shown, "Approve as edited");
  assertRan(await call);
  assert.ok(server.read("new") === content);
});
