// More open questions than one page holds.

import assert from "node:assert/strict";
import { test } from "node:test";
import { api } from "./support/api.js";
import { assertAccessible, open, press } from "./support/browser.js";
import { serve } from "./support/reviews.js";
import { signInUrl } from "./support/sign-in.js";

async function crowded(t, count) {
  const { world, use } = await serve(t);
  const ask = async (n) => (await use("approval", { message: `Item ${n}?`, context: {} })).elicitationId;
  const ids = [];
  for (let n = 1; n <= count; n++) ids.push(await ask(n));
  return { world, use, ask, ids };
}

test("the page shows the oldest fifty, and later ones move up", async (t) => {
  const { world, use, ask, ids } = await crowded(t, 50);
  const page = await open(world);
  const shown = () => page.locator("article").evaluateAll((cards) => cards.map((card) => card.dataset.id));
  const later = page.getByRole("link", { name: "Later questions" });
  assert.deepEqual([await shown(), await later.count()], [ids, 0]);
  ids.push(await ask(51), await ask(52));
  await later.waitFor();
  await use("cancel", { elicitationId: ids[0] });
  await page.getByText("Item 51?").waitFor();
  assert.deepEqual(await shown(), ids.slice(1, 51));

  await later.click();
  await page.getByText("Item 52?").waitFor();
  assert.deepEqual(await shown(), ids.slice(51));
  await assertAccessible(page);
  await press(page, "Decline");
  await page.getByText("No later questions").waitFor();
  await page.getByRole("link", { name: "Oldest questions" }).click();
  await page.getByText("Item 2?").waitFor();
});

test("the API links to its next page", async (t) => {
  const { world, ids } = await crowded(t, 101);
  const { base, cookie } = await api(t, await signInUrl(world));
  const get = (path) => fetch(`${base}/${path}`, { headers: { cookie } });
  const first = await get("questions");
  const second = await get(first.headers.get("link").match(/^<(.+)>; rel="next"$/)[1]);
  assert.equal(second.headers.get("link"), null);
  const listed = [...(await first.json()), ...(await second.json())].map(({ id }) => id);
  assert.deepEqual(listed, ids);
  assert.equal((await get("questions?after=x")).status, 400);
});
