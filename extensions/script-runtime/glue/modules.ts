/** Runs the modules that the host compiles. The host's `compile.rs` describes their shape. */

import { withCode } from "./errors.ts";
import { type HostError, host } from "./host.ts";
import { dirname } from "./node/path.ts";
import { fileHref, fileURLToPath } from "./node/url.ts";

type Exports = Record<string, unknown>;
type Request = { specifier: string };
type Steps = Generator<Request, void, Exports>;
type AsyncSteps = AsyncGenerator<Request, void, Exports>;
type Wrapper = (...surroundings: unknown[]) => (this: unknown) => unknown;

interface Module {
  id: string;
  filename: string;
  exports: unknown;
  loaded: boolean;
  /** Set while it waits at its top level, or for a dependency that does. */
  pending?: Promise<void>;
}

/** The modules that the runtime supplies, by name; `builtins.ts` fills it. */
export const supplied = new Map<string, () => unknown>();

/** Supplies a module under all its names. It is made when a script first imports it. */
export function supply(names: string[], make: () => unknown): void {
  let exports: unknown;
  for (const name of names) supplied.set(name, () => (exports ??= make()));
}

const cache: Record<string, Module> = Object.create(null);
const esModules = new WeakSet<object>();
const namespaces = new WeakMap<object, Exports>();

function resolve(specifier: string, referrer: string, style: "Esm" | "Require"): string {
  if (supplied.has(specifier)) return specifier;
  // A query only serves to load a file anew.
  const target = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier.replace(/\?.*/, "");
  try {
    return host.modules.resolve(target, referrer, style);
  } catch (error) {
    const code = style === "Esm" ? "ERR_MODULE_NOT_FOUND" : "MODULE_NOT_FOUND";
    throw (error as HostError).kind === "NotFound" ? withCode(error as Error, code) : error;
  }
}

/** Starts a module unless it has started; in a cycle, the importer gets what is there so far. */
function start(filename: string): Module {
  if (supplied.has(filename))
    return { id: filename, filename, exports: supplied.get(filename)?.(), loaded: true };
  if (cache[filename]) return cache[filename];
  const wrapper = host.evaluate(host.modules.load(filename), filename) as Wrapper;
  const exports: Exports = {};
  const module: Module = { id: filename, filename, exports, loaded: false };
  cache[filename] = module;
  try {
    const body = wrapper(...surroundings(module, exports));
    const kind = Reflect.get(body, Symbol.toStringTag);
    if (kind === undefined) {
      body.call(exports);
    } else {
      Object.defineProperty(exports, "__esModule", { value: true, configurable: true });
      esModules.add(exports);
      const steps = body.call(undefined);
      module.pending =
        kind === "GeneratorFunction" ? advance(module, steps as Steps) : finish(module, steps as AsyncSteps);
    }
  } catch (error) {
    delete cache[filename];
    throw error;
  }
  module.loaded = !module.pending;
  return module;
}

function surroundings(module: Module, exports: Exports): unknown[] {
  const { filename } = module;
  const require = createRequire(filename);
  const meta = {
    url: fileHref(filename),
    filename,
    dirname: dirname(filename),
    resolve(specifier: string) {
      const found = resolve(specifier, filename, "Esm");
      return supplied.has(found) ? found : fileHref(found);
    },
  };
  const exportAll = (source: Exports) => {
    for (const name of Object.keys(source)) {
      if (name === "default" || Object.hasOwn(exports, name)) continue;
      Object.defineProperty(exports, name, { enumerable: true, configurable: true, get: () => source[name] });
    }
  };
  Object.assign(module, { require, path: meta.dirname, paths: [], children: [] });
  const request = (specifier: string): Request => ({ specifier });
  const importLater = (specifier: unknown) => importModule(String(specifier), filename);
  return [
    exports,
    require,
    module,
    filename,
    meta.dirname,
    exports,
    request,
    importLater,
    exportAll,
    meta,
    Object,
  ];
}

/** Runs a module's body at once, as far as its dependencies allow. */
function advance(module: Module, steps: Steps): Promise<void> | undefined {
  for (let step = steps.next(); !step.done; ) {
    const dependency = start(resolve(step.value.specifier, module.filename, "Esm"));
    if (dependency.pending) return finish(module, steps, dependency);
    step = steps.next(namespaceOf(dependency.exports));
  }
  return undefined;
}

/** For each waiting module, the dependency that it waits for. */
const waitsFor = new Map<Module, Module>();

async function finish(module: Module, steps: Steps | AsyncSteps, first?: Module): Promise<void> {
  const settled = async (dependency: Module) => {
    let link: Module | undefined = dependency;
    while (link && link !== module) link = waitsFor.get(link);
    if (!link) {
      waitsFor.set(module, dependency);
      await dependency.pending;
      waitsFor.delete(module);
    }
    return namespaceOf(dependency.exports);
  };
  let step = await (first ? steps.next(await settled(first)) : steps.next());
  while (!step.done) {
    step = await steps.next(await settled(start(resolve(step.value.specifier, module.filename, "Esm"))));
  }
  module.pending = undefined;
  module.loaded = true;
}

/** What `import` sees. Of CommonJS, that is every property, and the exports themselves as the default. */
function namespaceOf(exports: unknown): Exports {
  if (Object(exports) !== exports) return { default: exports };
  const source = exports as Exports;
  if (esModules.has(source) || (source.__esModule && "default" in source)) return source;
  const namespace =
    namespaces.get(source) ??
    new Proxy(source, { get: (target, name) => (name === "default" ? target : Reflect.get(target, name)) });
  namespaces.set(source, namespace);
  return namespace;
}

export async function importModule(specifier: string, referrer: string): Promise<Exports> {
  // `import()` never runs a module before its caller goes on.
  await undefined;
  const module = start(resolve(specifier, referrer, "Esm"));
  await module.pending;
  return namespaceOf(module.exports);
}

export function forgetTypeScriptModules(): void {
  for (const filename of Object.keys(cache)) if (/\.[cm]?tsx?$/.test(filename)) delete cache[filename];
}

export function createRequire(from: string | URL) {
  const referrer = String(from).startsWith("file:") ? fileURLToPath(from) : String(from);
  const require = (specifier: string) => {
    const module = start(resolve(specifier, referrer, "Require"));
    if (!module.pending) return module.exports;
    throw withCode(
      new Error(`${module.filename} awaits at its top level: import it`),
      "ERR_REQUIRE_ASYNC_MODULE",
    );
  };
  require.resolve = (specifier: string) => resolve(specifier, referrer, "Require");
  require.cache = cache;
  require.extensions = {};
  return require;
}
