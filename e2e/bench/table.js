/** @typedef {{work: string, mayi: string, peers?: string, target?: string, met?: boolean}} Row */

/** Three significant digits. @param {number} value */
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en");

/** @param {Record<string, number>} values @param {string} unit */
export const listed = (values, unit) =>
  Object.entries(values)
    .map(([name, value]) => `${name} ${figure(value)} ${unit}`)
    .join("; ");

export const HEAD = "| Work | mayi | Beside it | Target | Met |\n| --- | --- | --- | --- | --- |";

/** @param {Row} row */
export const line = ({ work, mayi, peers = "", target = "", met }) =>
  `| ${work} | ${mayi} | ${peers} | ${target} | ${met === undefined ? "" : met ? "yes" : "**no**"} |`;
