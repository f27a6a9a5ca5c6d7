// What a process has used, from Linux's /proc.

import { readdirSync, readFileSync } from "node:fs";

/** Each figure is the median of this many rounds, in which the contenders take turns. */
export const ROUNDS = 7;

/** @param {number} pid @param {(task: string) => number} read */
const overThreads = (pid, read) =>
  readdirSync(`/proc/${pid}/task`).reduce((sum, task) => sum + read(`/proc/${pid}/task/${task}`), 0);

/** @param {string} folder @param {string} name */
const status = (folder, name) =>
  Number(readFileSync(`${folder}/status`, "utf8").match(`\n${name}:\\s*(\\d+)`)?.[1]);

/** CPU time, user and system, in µs. @param {number} pid */
export const cpu = (pid) =>
  overThreads(pid, (task) => Number.parseInt(readFileSync(`${task}/schedstat`, "utf8"), 10)) / 1e3;

/** How often it has slept and woken. @param {number} pid */
export const wakeups = (pid) => overThreads(pid, (task) => status(task, "voluntary_ctxt_switches"));

/** Resident memory, in KiB. @param {number} pid */
export const resident = (pid) => status(`/proc/${pid}`, "VmRSS");

/** The part of it that no other process shares, in KiB. @param {number} pid */
export const unshared = (pid) => status(`/proc/${pid}`, "RssAnon");

/** The most that was ever resident, in KiB. @param {number} pid */
export const peak = (pid) => status(`/proc/${pid}`, "VmHWM");

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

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
  const used = () => pids.reduce((sum, pid) => sum + cpu(pid), 0);
  const before = used();
  for (let n = 0; n < count; n++) await operation(n);
  return (used() - before) / count;
}
