import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";

// npm puts the Node build of pi, which is here only for its types, first on PATH.
const PATH = process.env.PATH?.replace(/[^:]*node_modules[^:]*:/g, "");

test("greets by name", () => {
  const output = execSync(`pi ext call . greet '{"name": "Ada"}'`, { env: { ...process.env, PATH } });
  assert.equal(output.toString(), "Hello, Ada!\n");
});
