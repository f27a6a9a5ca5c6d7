// Which differences between two listings break a caller.

/**
 * @param {string[]} released
 * @param {string[]} current
 * @returns {string[]} One message for each break.
 */
export function breaks(released, current) {
  const before = new Set(released);
  const now = new Set(current);
  const found = [];
  for (const line of released) {
    // An item may stop needing a feature, and a trait's member may gain a default.
    if (line.startsWith("gated ")) continue;
    if (now.has(line) || now.has(line.replace(/^required /, "provided "))) continue;
    const successor = current.find((other) => !before.has(other) && subject(other) === subject(line));
    found.push(successor ? `changed: ${line}\n     to: ${successor}` : `missing: ${line}`);
  }
  const paths = new Set(released.map((line) => subject(line).split(" ")[1]));
  for (const line of current) {
    // These two kinds of line ask more of whoever uses the path.
    const demand = line.match(/^required (.+)::\w+$/) ?? line.match(/^gated (.+) by /);
    if (demand && !before.has(line) && paths.has(withoutParams(demand[1]))) found.push(`    new: ${line}`);
  }
  return found;
}

/**
 * What a line is about, such as `fn mayi::Ask::confirm`.
 * @param {string} line
 * @returns {string}
 */
function subject(line) {
  const start =
    /^(?:fn|struct|enum|trait|type|const(?! fn)|static|field|exhaustive|use) \w+(?:(?:::|\.)\w+)*/;
  const [head] = withoutParams(line).match(start) ?? [line];
  return head;
}

/**
 * Turns `Type<T>::method` into `Type::method`.
 * @param {string} text
 * @returns {string}
 */
function withoutParams(text) {
  return text.replace(/<[^<>]*>::/, "::");
}
