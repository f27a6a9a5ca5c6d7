// Options of `mayi wrap` that take the machine's speed out of a test.

/** However fast the host answers, it counts as a person. */
export const HUMAN = ["--reflex-ms", "0"];
/** However slowly the host answers, it counts as a machine. */
export const MACHINE = ["--reflex-ms", "3600000"];
/** The test may decide from the command line. */
export const SCRIPTS = ["--allow-scripts"];
/** A question in the inbox alone returns *pending* almost at once. */
export const NO_WAIT = ["--wait", "0.05"];
