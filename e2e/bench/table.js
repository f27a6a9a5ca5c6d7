// The table of results, from several runs.

import { median } from "./meter.js";

/**
 * One run's figures for one piece of work. `ratio` is mayi's over that of what `target.of` names.
 * @typedef {object} Row
 * @property {string} work
 * @property {string} unit
 * @property {number} mayi
 * @property {Record<string, number>} peers
 * @property {number} ratio
 * @property {{of: string, most?: number, least?: number}} target
 */

/** Three significant digits. @param {number} value */
const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 4 });

/** @param {number[]} values */
function range(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)].map(figure);
  return least === most ? least : `${least} to ${most}`;
}

/**
 * A row whose ratio is to the peer that `target.of` names, or else to the best one.
 * @param {string} work @param {string} unit @param {Record<string, number>} figures with `mayi` among them
 * @param {Row["target"]} target
 * @returns {Row}
 */
export function row(work, unit, { mayi, ...peers }, target) {
  const rivals = Object.entries(peers).flatMap(([name, value]) => (name === "bare relay" ? [] : [value]));
  const best = target.least === undefined ? Math.min(...rivals) : Math.max(...rivals);
  return { work, unit, mayi, peers, ratio: mayi / (peers[target.of] ?? best), target };
}

export const HEAD =
  "| Work | mayi | Beside it | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |";

/** A target is met only if every run meets it. @param {Row[]} runs of one piece of work */
export function line(runs) {
  const [{ work, unit, peers, target }] = runs;
  const { of, most, least } = target;
  const middle = (/** @type {(run: Row) => number} */ read) => `${figure(median(runs.map(read)))} ${unit}`;
  const beside = Object.keys(peers).map((name) => `${name} ${middle((run) => run.peers[name])}`);
  const ratios = runs.map((run) => run.ratio);
  const isMet = ratios.every((ratio) => ratio <= (most ?? ratio) && ratio >= (least ?? ratio));
  const bound = most === undefined ? `at least ${least}×` : `at most ${most}×`;
  const verdict =
    (most ?? least) === undefined
      ? [`none; against ${of}`, ""]
      : [`${bound} ${of}`, isMet ? "yes" : "**no**"];
  return `| ${[work, middle((run) => run.mayi), beside.join("; "), `${range(ratios)}×`, ...verdict].join(" | ")} |`;
}
