import assert from "node:assert/strict";
import { until } from "./wait.js";

export const EXTENSION = "io.modelcontextprotocol/tasks";
/** The capabilities of a host that takes tasks. */
export const TASKS = { extensions: { [EXTENSION]: {} } };

/** The extension's requests through a raw host, on stdio or HTTP. Each gives `{result, error}`. */
export function tasksOf(host) {
  const whole = (reply) => reply.done?.() ?? reply;
  const send = (method, params) =>
    whole(host.request(method, params, host.headers && { headers: { "mcp-name": params.taskId } }));
  const get = (taskId) => send("tasks/get", { taskId });
  return {
    get,
    cancel: (taskId) => send("tasks/cancel", { taskId }),
    update: (taskId, inputResponses) => send("tasks/update", { taskId, inputResponses }),
    /** Makes a call that must become a task, and returns the task. */
    async start(name, args) {
      const { result, error } = await whole(host.call(name, args));
      assert.equal(result?.resultType, "task", JSON.stringify(result ?? error));
      return result;
    },
    /** Polls until the task is not `working`, and checks that it then has this status. */
    async reaches(taskId, status) {
      const task = await until(`the task to be ${status}`, async () => {
        const { result, error } = await get(taskId);
        assert.ifError(error);
        return result.status !== "working" && result;
      });
      assert.deepEqual([task.taskId, task.status], [taskId, status], JSON.stringify(task));
      return task;
    },
  };
}
