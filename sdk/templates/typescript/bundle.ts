// Bundles index.ts, with the devDependencies that it imports, into dist/index.js.

import { build } from "esbuild";
import manifest from "./package.json" with { type: "json" };

const { dependencies = {} }: { name: string; dependencies?: object } = manifest;

await build({
  entryPoints: ["index.ts"],
  outdir: "dist",
  bundle: true,
  platform: "node",
  format: "esm",
  // pi supplies its own modules, and installs the dependencies.
  external: ["@earendil-works/*", "typebox", ...Object.keys(dependencies)],
  // A bundled CommonJS library asks for Node's modules through this.
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  // Errors then name the file and line that you wrote.
  sourcemap: true,
}).catch(() => process.exit(1));
