// One question on the official TypeScript SDK: the 2.x server on stdio, or with a port the 1.x server on HTTP.

const question = {
  message: "Go ahead?",
  requestedSchema: { type: "object", properties: { go: { type: "boolean" } }, required: ["go"] },
};
const info = { name: "typescript", version: "1" };
/** @param {any} answer */
const finish = (answer) => ({ content: [{ type: "text", text: String(answer.content?.go === true) }] });

async function onStdio() {
  const { inputRequired, McpServer } = await import("@modelcontextprotocol/server");
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(() => {
    const server = new McpServer(info);
    server.registerTool("ask", {}, ({ mcpReq }) => {
      const answer = mcpReq.inputResponses?.q;
      return answer
        ? finish(answer)
        : inputRequired({ inputRequests: { q: inputRequired.elicit(question) } });
    });
    return server;
  });
}

/** @param {number} port */
async function onHttp(port) {
  const { createServer } = await import("node:http");
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StreamableHTTPServerTransport } = await import(
    "@modelcontextprotocol/sdk/server/streamableHttp.js"
  );
  const sessions = new Map();
  async function open() {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    const server = new McpServer(info);
    server.registerTool("ask", {}, async ({ requestId }) =>
      finish(await server.server.elicitInput(question, { relatedRequestId: requestId, timeout: 600_000 })),
    );
    await server.connect(transport);
    return transport;
  }
  createServer(async (request, response) => {
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await open());
    await transport.handleRequest(request, response);
  }).listen(port, "127.0.0.1");
}

await (process.argv[2] ? onHttp(Number(process.argv[2])) : onStdio());
