// What a process has used, from Linux's /proc.

import { readdirSync, readFileSync } from "node:fs";

/** Each figure is the median of this many rounds, in which the contenders take turns. */
export const ROUNDS = 5;

/** @param {number} pid @param {(task: string) => number} read */
const overThreads = (pid, read) =>
  readdirSync(`/proc/${pid}/task`).reduce((sum, task) => sum + read(`/proc/${pid}/task/${task}`), 0);

/** @param {string} folder @param {string} name */
const status = (folder, name) =>
  Number(readFileSync(`${folder}/status`, "utf8").match(`\n${name}:\\s*(\\d+)`)?.[1]);

/** The CPU time that each of a process's threads has used, user and system, in µs. @param {number} pid */
function threadTimes(pid) {
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const task of readdirSync(`/proc/${pid}/task`)) {
    try {
      times.set(task, Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8"), 10) / 1e3);
    } catch {
      // An idle thread has just ended.
    }
  }
  return times;
}

/** How often it has slept and woken. @param {number} pid */
export const wakeups = (pid) => overThreads(pid, (task) => status(task, "voluntary_ctxt_switches"));

/** Resident memory, in KiB. @param {number} pid */
export const resident = (pid) => status(`/proc/${pid}`, "VmRSS");

/** The most that was ever resident, in KiB. @param {number} pid */
export const peak = (pid) => status(`/proc/${pid}`, "VmHWM");

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** @param {number[]} values */
export const p99 = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.99)];

/** The time that `work` takes, in ms. @param {() => Promise<unknown>} work */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * Measures each contender once a round, after a round that warms them up.
 * @template T
 * @param {Record<string, T>} contenders
 * @param {(contender: T) => Promise<number>} measure
 * @returns {Promise<Record<string, number>>}
 */
export async function medians(contenders, measure, rounds = ROUNDS) {
  const samples = Object.keys(contenders).map((name) => ({ name, values: /** @type {number[]} */ ([]) }));
  for (let round = 0; round <= rounds; round++) {
    for (const { name, values } of samples) values.push(await measure(contenders[name]));
  }
  return Object.fromEntries(samples.map(({ name, values }) => [name, median(values.slice(1))]));
}

/**
 * CPU time of `pids` for each of `count` operations in a row, in µs.
 * @param {number[]} pids @param {number} count @param {(n: number) => Promise<unknown>} operation
 */
export async function cpuEach(pids, count, operation) {
  const used = () => pids.flatMap((pid) => [...threadTimes(pid)]);
  const before = new Map(used());
  for (let n = 0; n < count; n++) await operation(n);
  return used().reduce((sum, [task, time]) => sum + time - (before.get(task) ?? 0), 0) / count;
}
