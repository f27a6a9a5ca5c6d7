// Telegram's Bot API and Slack's Web API with Socket Mode, as their published descriptions have them.
// Each refuses what the description does not allow, and notes that as a fault of the test.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { until } from "./wait.js";

async function serve(world, handle) {
  const faults = [];
  const server = createServer(async (request, response) => {
    const reply = (body, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const params = await json(request).catch(() => null);
    if (params === null) return;
    try {
      await handle({ request, response, params, reply });
    } catch (fault) {
      faults.push(fault.message);
      reply({ ok: false }, 400);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.defer(() => {
    server.close().closeAllConnections();
    assert.deepEqual(faults, []);
  });
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

const holding = (messages, text) =>
  until(`a message with "${text}"`, () => messages.find((message) => message.text.includes(text)));

/** A bot. Each of its `messages` has `chat`, `text` and `buttons`, which maps a label to its data. */
export async function telegram(world) {
  const token = "123456:bot-secret";
  const bot = { token, messages: [], answers: [], conflicts: 0, polls: 0, isStalled: false };
  let updates = [];
  let lastId = 0;
  let waiting;

  const contentOf = ({ text, reply_markup, parse_mode }) => {
    assert.ok(text.length >= 1 && text.length <= 4096 && !parse_mode);
    const buttons = reply_markup?.inline_keyboard.flat() ?? [];
    assert.ok(buttons.every((it) => Buffer.byteLength(it.callback_data) <= 64));
    return { text, buttons: Object.fromEntries(buttons.map((it) => [it.text, it.callback_data])) };
  };
  const flush = () => {
    if (!waiting || updates.length === 0) return;
    waiting({ ok: true, result: updates });
    waiting = undefined;
  };
  const push = (update) => {
    updates.push({ update_id: ++lastId, ...update });
    flush();
    return lastId;
  };
  const poll = ({ offset = 0 }, response, reply) => {
    bot.polls += 1;
    // A bot has one poll at a time: the earlier one is ended.
    if (waiting) {
      bot.conflicts += 1;
      waiting({ ok: false, error_code: 409, description: "Conflict" }, 409);
    }
    updates = updates.filter((update) => update.update_id >= offset);
    waiting = reply;
    response.on("close", () => {
      if (waiting === reply) waiting = undefined;
    });
    flush();
  };

  const { url } = await serve(world, ({ request, response, params, reply }) => {
    const [, given, method] = request.url.match(/^\/bot([^/]+)\/(\w+)$/);
    assert.equal(given, token);
    if (method === "getUpdates") return poll(params, response, reply);
    if (bot.isStalled) return;
    if (method === "answerCallbackQuery") {
      assert.ok(params.text.length <= 200);
      bot.answers[params.callback_query_id] = params.text;
      return reply({ ok: true, result: true });
    }
    const chat = Number(params.chat_id);
    if (method === "sendMessage") {
      return reply({ ok: true, result: { message_id: bot.messages.push({ chat, ...contentOf(params) }) } });
    }
    assert.equal(method, "editMessageText");
    const message = bot.messages[params.message_id - 1];
    assert.equal(message.chat, chat);
    Object.assign(message, contentOf(params));
    reply({ ok: true, result: { message_id: params.message_id } });
  });

  const from = (id) => ({ id, is_bot: false, first_name: `User ${id}` });
  return Object.assign(bot, {
    url,
    shows: (text) => holding(bot.messages, text),
    write: (user, text) => push({ message: { from: from(user), chat: { id: user, type: "private" }, text } }),
    /** Presses a button, and waits for the bot's word back. */
    press(user, data) {
      const id = String(lastId + 1);
      push({ callback_query: { id, from: from(user), chat_instance: "1", data } });
      return until("an answer to the press", () => bot.answers[id]);
    },
  });
}

/** A workspace with one channel. Its `messages` are like a bot's. */
export async function slack(world) {
  const app = { token: "xoxb-bot", appToken: "xapp-1-app", channel: "C0123", messages: [], whispers: [] };
  const acknowledged = new Set();
  let envelopes = 0;

  const contentOf = ({ text, blocks }) => {
    const texts = blocks.flatMap((block) => block.text?.text ?? []);
    const buttons = blocks.flatMap((block) => block.elements ?? []);
    assert.ok(text && blocks.length <= 50 && texts.every((it) => it.length <= 3000));
    assert.ok(buttons.every((it) => it.text.type === "plain_text" && it.text.text.length <= 75));
    assert.equal(new Set(buttons.map((it) => it.action_id)).size, buttons.length);
    const labelled = buttons.map((it) => [it.text.text, it.value]);
    return { text: texts.join("\n"), buttons: Object.fromEntries(labelled) };
  };
  const { server, url } = await serve(world, ({ request, params, reply }) => {
    const method = request.url.replace("/api/", "");
    const opens = method === "apps.connections.open";
    assert.equal(request.headers.authorization, `Bearer ${opens ? app.appToken : app.token}`);
    if (opens) return reply({ ok: true, url: `${url.replace("http", "ws")}/link/?ticket=1` });
    assert.equal(params.channel, app.channel);
    if (method === "chat.postMessage") {
      return reply({ ok: true, channel: app.channel, ts: `${app.messages.push(contentOf(params))}.000100` });
    }
    if (method === "chat.update") {
      Object.assign(app.messages[Number.parseInt(params.ts, 10) - 1], contentOf(params));
      return reply({ ok: true, channel: app.channel, ts: params.ts });
    }
    assert.equal(method, "chat.postEphemeral");
    app.whispers.push(params);
    reply({ ok: true });
  });
  const sockets = new WebSocketServer({ server }).on("connection", (socket) => {
    socket.on("message", (data) => acknowledged.add(JSON.parse(data).envelope_id));
    socket.on("error", () => {});
    socket.send(JSON.stringify({ type: "hello", num_connections: sockets.clients.size }));
  });
  const socket = () => until("a socket", () => [...sockets.clients].at(-1));

  return Object.assign(app, {
    url: `${url}/api/`,
    shows: (text) => holding(app.messages, text),
    /** Asks the app to connect anew, as Slack does every few hours. */
    async refresh() {
      const old = await socket();
      old.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
      await until("a new socket", () => [...sockets.clients].some((it) => it !== old));
    },
    /** Presses a button, and waits for the acknowledgement and for the app's word to that user. */
    async press(user, value) {
      const [id, told] = [`envelope-${++envelopes}`, app.whispers.length];
      const actions = [{ type: "button", action_id: "answer-0", value }];
      const payload = { type: "block_actions", user: { id: user }, channel: { id: app.channel }, actions };
      (await socket()).send(JSON.stringify({ type: "interactive", envelope_id: id, payload }));
      await until("an acknowledgement", () => acknowledged.has(id) && app.whispers[told]);
      assert.equal(app.whispers[told].user, user);
      return app.whispers[told].text;
    },
  });
}
