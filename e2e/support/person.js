// A person is a function from a question's params to the host's answer.

export const APPROVE = { action: "accept", content: { decision: "approve" } };
export const REFUSE = { action: "accept", content: { decision: "decline" } };
export const DECLINE = { action: "decline" };
export const CANCEL = { action: "cancel" };

/** Gives these answers in turn, then the last one again. */
export function answers(...script) {
  return () => (script.length > 1 ? script.shift() : script[0]);
}

/** Leaves every dialog open. The test may answer later, through `host.questions[n].answer(result)`. */
export function away() {
  return new Promise(() => {});
}
