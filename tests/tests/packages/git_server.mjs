// @ts-check
// `git http-backend` behind HTTPS and a password. Its arguments are a key, a certificate and the repositories' folder.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";

const [key, certificate, root] = process.argv.slice(2);

const tls = { key: readFileSync(key), cert: readFileSync(certificate) };
const server = createServer(tls, async (request, response) => {
  if (request.headers.authorization !== `Basic ${btoa("me:secret")}`) {
    response.writeHead(401, { "WWW-Authenticate": 'Basic realm="git"' }).end();
    return;
  }
  const [path, query] = (request.url ?? "").split("?");
  const env = {
    ...process.env,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: String(request.headers["git-protocol"] ?? ""),
    PATH_INFO: path,
    QUERY_STRING: query,
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
  };
  const backend = spawn("git", ["http-backend"], { env });
  if (request.method === "POST") request.pipe(backend.stdin);
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const headers = Object.fromEntries(lines.map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).end(output.subarray(end + 4));
});
server.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`https://127.0.0.1:${port} is ready`);
});
