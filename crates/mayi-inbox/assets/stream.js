// Hearing of changes. Browsers allow six connections to a host, so one tab holds the stream and tells the others.

import { connection } from "./shared.js";

const RECONNECT_MS = 1000;

/**
 * `viewer` is whose stream it is, and `version` changes whenever a view of theirs may have.
 * @typedef {{viewer: string, count: number, version: string, ids: string[]}} State
 */

/**
 * Calls `heard` with each state, or with null when there is no connection.
 * @param {(state: State | null, isOwn: boolean) => void} heard `isOwn` is true in the tab that holds the stream
 */
export function follow(heard) {
  const { source = "", viewer } = connection.dataset;
  // Tabs of another sign-in have a stream of their own.
  const name = `${source} ${viewer}`;
  const tabs = new BroadcastChannel(name);
  /** @type {State | null | undefined} */
  let latest;
  /** @param {State | null} state */
  const share = (state) => {
    latest = state;
    tabs.postMessage(state);
    heard(state, true);
  };
  const connect = () => {
    const stream = new EventSource(source);
    let state = { viewer: "", count: 0, version: "" };
    stream.addEventListener("state", (event) => {
      state = JSON.parse(event.data);
    });
    stream.addEventListener("waiting", (event) => share({ ...state, ids: JSON.parse(event.data) }));
    stream.addEventListener("error", () => {
      stream.close();
      share(null);
      setTimeout(connect, RECONNECT_MS);
    });
    return new Promise(() => {});
  };
  tabs.addEventListener("message", ({ data }) => {
    if (data !== "hello") heard(data, false);
    else if (latest !== undefined) tabs.postMessage(latest);
  });
  tabs.postMessage("hello");
  if (navigator.locks) navigator.locks.request(name, connect);
  else connect();

  // All tabs share one cookie, so the newest one says who is signed in now.
  const signIns = new BroadcastChannel(source);
  signIns.addEventListener("message", ({ data }) => data === viewer || location.reload());
  signIns.postMessage(viewer);
}
