// Approvals, selections and proposals in Chromium, and through the JSON API.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, open, press } from "./support/browser.js";
import { APPROVAL, PROPOSAL, SELECTION, serve } from "./support/reviews.js";

async function reviewing(t, tool, args, browserOptions) {
  const { world, use } = await serve(t);
  const review = await use(tool, args);
  const page = await open(world, browserOptions);
  await page.goto(review.reviewUrl);
  const result = () => use("await", review).then(() => use("result", review));
  return { page, review, result };
}

test("an approval made by one process is decided after a restart, and collected by another", async (t) => {
  const first = await serve(t);
  const [{ world }, review] = [first, await first.use("approval", APPROVAL)];
  await first.host.crash();
  const second = await serve(t, { world });
  assert.deepEqual(await second.use("status", review), { status: "pending" });
  const page = await open(world);
  await page.frameLocator("iframe").getByRole("heading", { name: "Bolts & <Nuts>" }).waitFor();
  await page.getByText("The data behind this view").click();
  await page.getByText("lines[1].price").waitFor();
  await page.getByLabel("Note").fill("x".repeat(21));
  await press(page, "Place the order");
  await page.locator(".problem", { hasText: "at most 20" }).waitFor();
  await page.getByLabel("Note").fill("By Friday");
  await press(page, "Place the order");
  await page.getByText("Nothing is waiting").waitFor();
  await second.host.crash();
  const third = await serve(t, { world, era: "modern" });
  const expected = {
    decision: "submitted",
    context: APPROVAL.context,
    formSubmission: { note: "By Friday" },
  };
  assert.deepEqual(await third.use("result", review), { status: "consumed", ...expected });
});

test("a long selection is searched, and holds to its bounds", async (t) => {
  const { page, result } = await reviewing(t, "selection", SELECTION);
  await assertAccessible(page);
  await press(page, "Choose");
  await page.locator(".problem", { hasText: "Your choice" }).waitFor();
  await page.getByRole("cell", { name: "Depot 1 0 in stock" }).click();
  await page.getByRole("searchbox").fill("depot 29 coast 36");
  await page.getByText("1 chosen · 2 of 30 listed").waitFor();
  await page.getByRole("checkbox", { name: "Depot 29 · East & coast" }).check();
  await press(page, "Choose");
  assert.deepEqual((await result()).selectedIds, ["D-1", "D-29"]);
});

test("a row's markup stays text, and a single choice works without the script", async (t) => {
  const options = [
    { id: 1, name: "<i>Oak</i>\u202e" },
    { id: 2, name: "Ash" },
  ];
  const args = {
    message: "Which?",
    options,
    rowTemplate: '<td><input name="decision"><script>1</script>{{ option.name }}',
  };
  const { page, result } = await reviewing(t, "selection", args, { javaScriptEnabled: false });
  assert.deepEqual(await page.locator("tbody bdi").allTextContents(), ["<i>Oak</i>⟨U+202E⟩", "Ash"]);
  await page.getByRole("radio", { name: "Ash" }).check();
  await press(page, "Choose");
  assert.deepEqual((await result()).selectedIds, [2]);
});

test("a proposal marks its changes, and sends only the ticked fields", async (t) => {
  const { page, result } = await reviewing(t, "proposal", PROPOSAL);
  const marked = () => page.locator(".differs .include b").allTextContents();
  assert.deepEqual(await marked(), ["Loading bays", "Website", "Open on"]);
  await assertAccessible(page);
  await page.getByRole("textbox", { name: "Loading bays" }).fill("8");
  assert.deepEqual(await marked(), ["Website", "Open on"]);
  await page.getByRole("button", { name: "Use Site plan: 14" }).click();
  await page.getByRole("button", { name: "Use Site plan: Wed" }).click();
  await page.getByRole("textbox", { name: "Website" }).fill("");
  await press(page, "Submit");
  await page.locator(".problem", { hasText: "cannot be empty" }).waitFor();
  await page.getByRole("checkbox", { name: "Website" }).uncheck();
  await press(page, "Submit");
  const { values, formSubmission } = await result();
  assert.deepEqual(values, { name: "North depot", bays: 14, days: ["Wed"] });
  assert.deepEqual(formSubmission, values);
});

test("a proposal's field is cleared by emptying it", async (t) => {
  const { page, result } = await reviewing(t, "proposal", PROPOSAL);
  await page.getByRole("textbox", { name: "Gate" }).fill("");
  await press(page, "Submit");
  assert.equal((await result()).values.gate, null);
});

test("a proposal to clear a field, or one that drops a value, is marked as a change", async (t) => {
  const properties = {
    gate: { type: ["string", "null"], title: "Gate", default: null },
    days: { type: "array", title: "Days", items: { enum: ["Mon", "Wed"] } },
  };
  const { page, result } = await reviewing(t, "proposal", {
    message: "Tidy up?",
    requestedSchema: { type: "object", properties, required: ["days"] },
    fields: { gate: { current: "B" }, days: { current: ["Mon", "Sun"] } },
  });
  assert.deepEqual(await page.locator(".differs .include b").allTextContents(), ["Gate", "Days"]);
  await press(page, "Submit");
  assert.deepEqual((await result()).values, { gate: null, days: ["Mon"] });
});

test("a decided proposal or selection still shows what was offered", async (t) => {
  for (const [tool, args, row] of [
    ["proposal", PROPOSAL, "Loading bays 8 12"],
    ["selection", SELECTION, "Depot 2 East & coast"],
  ]) {
    const { page } = await reviewing(t, tool, args);
    await press(page, "Decline");
    await page.locator(".offered").getByRole("row", { name: row }).waitFor();
    await assertAccessible(page);
  }
});

test("a review's template runs no script of its own, and a no carries its reason", async (t) => {
  const displayTemplate = '<p>Pay 900</p><script>document.querySelector("p").textContent = "Pay 9"</script>';
  const { page, result } = await reviewing(t, "approval", { message: "Pay?", context: {}, displayTemplate });
  await page.locator("iframe[style*=height]").waitFor();
  assert.equal(await page.frameLocator("iframe").locator("p").textContent(), "Pay 900");
  await page.getByLabel("Reason").fill("Too much");
  await press(page, "Decline");
  const { decision, reason } = await result();
  assert.deepEqual([decision, reason], ["declined", "Too much"]);
});

test("the JSON API shows a review, and answers it like a form", async (t) => {
  const { page, review, result } = await reviewing(t, "selection", SELECTION);
  const url = review.reviewUrl.replace("/q/", "/api/questions/");
  const { kind, params } = await (await page.request.get(url)).json();
  assert.deepEqual(
    [kind, params.subject.type, params.subject.rows[1].cells],
    ["review", "selection", ["Depot 2", "East & coast"]],
  );
  const headers = { origin: new URL(url).origin };
  const post = (selectedIds) =>
    page.request.post(`${url}/answer`, { headers, data: { action: "accept", content: { selectedIds } } });
  assert.equal((await post(["D-0"])).status(), 422);
  assert.ok((await post(["D-3"])).ok());
  assert.equal((await post(["D-4"])).status(), 409);
  assert.deepEqual((await result()).selectedIds, ["D-3"]);
});
