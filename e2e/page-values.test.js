// What is on screen is what is sent: the values that browsers and forms get wrong.

import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { card, open, press } from "./support/browser.js";
import { asking, field, form, input } from "./support/cards.js";
import { gated } from "./support/gated.js";
import { serve } from "./support/reviews.js";

const problem = (shown, label, text) => field(shown, label).locator(".problem", { hasText: text }).waitFor();

test("a form sends what was typed, picked and emptied", async (t) => {
  const { page, ask } = await asking(t, { timezoneId: "Asia/Tokyo" });
  const { format, pattern } = z.toJSONSchema(z.iso.datetime());
  const { answer } = ask(
    form("Details", {
      When: { type: "string", format, pattern },
      Note: { type: "string", default: "none" },
      Gate: { type: ["string", "null"], minLength: 1, default: "B" },
      Days: { type: "array", minItems: 1, items: { enum: ["Mon", "Wed"] }, default: ["Mon"] },
      Story: { type: "string", maxLength: 5000 },
      Price: { type: "number" },
      Site: { type: "string", format: "uri" },
    }),
  );
  const shown = card(page, "Details");
  await input(shown, "When").fill("2027-03-01T09:30");
  for (const label of ["Note", "Gate"]) await input(shown, label).fill("");
  await shown.getByLabel("Mon").uncheck();
  await input(shown, "Story").pressSequentially("one\ntwo");
  await input(shown, "Site").fill("https://de.wikipedia.org/wiki/Köln");
  for (const [typed, why] of [
    ["12,50", "no comma"],
    ["1.000000000000000001", "would be rounded"],
  ]) {
    await input(shown, "Price").fill(typed);
    await press(shown, "Send");
    await problem(shown, "Price", why);
  }
  await input(shown, "Price").fill("12.5");
  await input(shown, "Price").hover();
  await page.mouse.wheel(0, 120);
  await press(shown, "Send");
  assert.deepEqual((await answer()).content, {
    When: "2027-03-01T00:30:00Z",
    Note: "",
    Gate: null,
    Story: "one\ntwo",
    Price: 12.5,
    Site: "https://de.wikipedia.org/wiki/K%C3%B6ln",
  });
});

test("only a secret is hidden, and only what can mislead is spelled out", async (t) => {
  const { page, ask } = await asking(t);
  const message = "👩\u200d💻 می\u200cخواهم pay\u200dpal";
  ask(
    form(message, {
      reason: { type: "string", title: "Reason for the password reset" },
      which: { type: "string", title: "Which API key should be revoked?" },
      credit_card_limit: { type: "number" },
      mfa_code: { type: "string" },
    }),
  );
  const shown = card(page, "mfa_code");
  const secrets = shown.locator(".field:has([type=password]) .caption bdi");
  await secrets.first().waitFor();
  assert.deepEqual(await secrets.allInnerTexts(), ["mfa_code"]);
  assert.ok((await shown.innerText()).includes("👩\u200d💻 می\u200cخواهم pay⟨U+200D⟩pal"));
});

test("Enter adds no line break to a path in the editor", async (t) => {
  const { world, host, asked, sent } = await gated(t, [{ tool: "pay", action: "ask", edit: true }]);
  const args = { to: "e1.txt", amount: 1 };
  await asked(args);
  const page = await open(world);
  await page.getByText("Edit the arguments").click();
  await input(card(page, "e1.txt"), "to").fill("e2.txt");
  await page.keyboard.press("Enter");
  await press(page, "Approve as edited");
  await page.locator("#recent li").waitFor();
  await host.call("pay", args);
  assert.deepEqual(sent(), [{ to: "e2.txt", amount: 1 }]);
});

test("a proposal sends its untouched values whole, and nothing that is unticked", async (t) => {
  const { world, use } = await serve(t);
  const lines = ["a\nb", "", "c"];
  const properties = {
    Lines: { type: "array", items: { type: "string" }, default: lines },
    Depot: { type: "string", enum: Array.from({ length: 12 }, (_, at) => `D${at}`), default: "D1" },
    Due: { type: ["string", "null"], format: "date", default: "2027-03-01T00:00:00Z" },
    Count: { type: "integer", default: 7 },
  };
  const review = await use("proposal", {
    message: "Update?",
    requestedSchema: { type: "object", properties },
    fields: { Count: { current: 1, sources: { sheet: "1,200" } }, Depot: { sources: { sheet: "D99" } } },
    columns: { sources: [{ key: "sheet", label: "Sheet" }] },
  });
  const page = await open(world);
  const shown = card(page, "Update?");
  await shown.getByRole("checkbox", { name: "Depot" }).uncheck();
  await shown.getByRole("searchbox").fill("D1");
  assert.equal(await shown.getByRole("button", { name: "Use Sheet: D99" }).count(), 0);
  await shown.getByRole("button", { name: "Use Sheet: 1,200" }).click();
  assert.equal(await input(shown, "Due").inputValue(), "2027-03-01T00:00:00Z");
  await press(shown, "Submit");
  await problem(shown, "Count", "no comma");
  await input(shown, "Count").fill("1200");
  await press(shown, "Submit");
  await problem(shown, "Due", "date");
  await input(shown, "Due").fill("2027-03-01");
  await press(shown, "Submit");
  await use("await", review);
  assert.deepEqual((await use("result", review)).values, { Lines: lines, Due: "2027-03-01", Count: 1200 });
});
