// @ts-check
// Servers on the official SDK: streamable HTTP at /mcp, the older transport at /sse, and OAuth at /private.
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";

const load = createRequire(process.argv[2]);
/** @param {string} path */
const sdk = (path) => load(`@modelcontextprotocol/sdk/${path}.js`);
const express = createRequire(load.resolve("@modelcontextprotocol/sdk/types.js"))("express");
const { z } = load("zod");

/** A server whose tool hangs up before it answers. */
function buildImpatient() {
  const server = new (sdk("server/mcp").McpServer)({ name: "impatient", version: "1" });
  server.registerTool("later", {}, (/** @type {{closeSSEStream: () => void}} */ { closeSSEStream }) => {
    closeSSEStream();
    return { content: [{ type: "text", text: "worth the wait" }] };
  });
  return server;
}

/** Numbers the events of a session, and sends again those after a given one. */
function eventStore() {
  /** @type {{stream: string, message: any}[]} */
  const events = [];
  return {
    /** @param {string} stream @param {object} message */
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    /** @param {string} last @param {{send: (id: string, message: object) => Promise<void>}} client */
    async replayEventsAfter(last, { send }) {
      const { stream } = events[Number(last) - 1];
      for (const [index, event] of events.entries()) {
        if (index >= Number(last) && event.stream === stream) await send(String(index + 1), event.message);
      }
      return stream;
    },
  };
}

function build() {
  const server = new (sdk("server/mcp").McpServer)({ name: "sums", version: "1" });
  const add = { description: "Add two numbers", inputSchema: { a: z.number(), b: z.number() } };
  server.registerTool("add", add, (/** @type {{a: number, b: number}} */ { a, b }) => ({
    content: [{ type: "text", text: `sum ${a + b}` }],
  }));
  server.registerResource("Motto", "note://motto", {}, () => ({
    contents: [{ uri: "note://motto", text: "Onwards" }],
  }));
  server.registerPrompt("review", { description: "Review a sum" }, () => ({ messages: [] }));
  return server;
}

const sessions = new Map();
/** @param {any} request @param {any} response */
async function streamable(request, response) {
  const id = request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) return response.sendStatus(404);
  if (id) return sessions.get(id).handleRequest(request, response);
  const resumes = request.path === "/resumable";
  const transport = new (sdk("server/streamableHttp").StreamableHTTPServerTransport)({
    sessionIdGenerator: randomUUID,
    eventStore: resumes ? eventStore() : undefined,
    retryInterval: 10,
    enableJsonResponse: request.path === "/private",
    onsessioninitialized: (/** @type {string} */ id) => sessions.set(id, transport),
  });
  await (resumes ? buildImpatient() : build()).connect(transport);
  return transport.handleRequest(request, response);
}

const provider = new (sdk("examples/server/demoInMemoryOAuthProvider").DemoInMemoryAuthProvider)();
const exchangeCode = provider.exchangeAuthorizationCode.bind(provider);
/** @type {object | undefined} */
let issued;
provider.exchangeAuthorizationCode = async (/** @type {any[]} */ ...given) => {
  const tokens = await exchangeCode(...given);
  issued = provider.tokens.get(tokens.access_token);
  return { ...tokens, refresh_token: "renew-me" };
};
provider.exchangeRefreshToken = async (/** @type {object} */ _client, /** @type {string} */ token) => {
  if (token !== "renew-me") throw new (sdk("server/auth/errors").InvalidGrantError)("unknown token");
  const access_token = randomUUID();
  provider.tokens.set(access_token, issued);
  console.log("renewed");
  return { access_token, token_type: "bearer" };
};

const app = express();
const listener = app.listen(0, "127.0.0.1", () => {
  const origin = `http://127.0.0.1:${listener.address().port}`;
  const resourceServerUrl = new URL(`${origin}/private`);
  app.use(
    sdk("server/auth/router").mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl }),
  );
  app.all(["/mcp", "/resumable"], streamable);
  app.all("/private", async (/** @type {any} */ request, /** @type {any} */ response) => {
    const token = request.headers.authorization?.replace("Bearer ", "");
    if (token === "fixed-token" || provider.tokens.has(token)) return streamable(request, response);
    return response.sendStatus(401);
  });
  app.get("/sse", async (/** @type {any} */ _request, /** @type {any} */ response) => {
    const transport = new (sdk("server/sse").SSEServerTransport)("/messages", response);
    sessions.set(transport.sessionId, transport);
    await build().connect(transport);
  });
  app.post("/messages", (/** @type {any} */ request, /** @type {any} */ response) =>
    sessions.get(request.query.sessionId).handlePostMessage(request, response),
  );
  app.get("/forget", (/** @type {any} */ _request, /** @type {any} */ response) => {
    sessions.clear();
    provider.tokens.clear();
    response.end();
  });
  console.log(`${origin} is ready`);
});
