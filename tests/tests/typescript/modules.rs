//! Finding scripts, and loading the modules that they import.

use crate::*;

#[test]
fn a_script_mixes_typescript_commonjs_json_and_dynamic_imports() {
    let world = probing_world();
    for (path, text) in [
        ("package.json", r#"{"dependencies": {"old": "1", "dual": "1"}}"#),
        (
            "kinds.ts",
            "export enum Kind { A, B }\nexport class P { constructor(readonly x: number) {} }\nexport type T = 1;",
        ),
        (
            "ping.ts",
            "import { pong } from './pong.js';\nexport function ping(): string { return 'ping ' + pong; }",
        ),
        ("pong.ts", "import { ping } from './ping';\nexport const pong = typeof ping;"),
        ("slow.mjs", "export default await new Promise((resolve) => setTimeout(resolve, 1, 'awaited'));"),
        (
            "all.ts",
            "export * from './kinds';\nexport { default as slow } from './slow.mjs';\nexport const Object = 'mine';",
        ),
        ("data.json", "\u{feff}{\"answer\": 42}"),
        ("node_modules/old/package.json", r#"{"main": "lib"}"#),
        (
            "node_modules/old/lib/index.js",
            "#!/bin/node\nmodule.exports = () => require('dual').side;\nmodule.exports.named = 7;",
        ),
        ("node_modules/dual/package.json", r#"{"exports": {"import": "./m.mjs", "require": "./c.cjs"}}"#),
        ("node_modules/dual/m.mjs", "export const side = 'import';"),
        ("node_modules/dual/c.cjs", "exports.side = 'require';"),
    ] {
        world.write(format!("~/package/{path}"), text);
    }
    let imports = "import { Kind, P, T, slow, Object as mine } from './all'; import { ping } from './ping';
        import data from './data.json'; import old, * as whole from 'old'; import { side } from 'dual';";
    let body = "const name = 'kinds';
        return [Kind[1], new P(3).x, slow, mine, ping(), data.answer, old(), whole.named, side,
            (await import(`./${name}.ts`)).Kind.B, require('./kinds').Kind.A, import.meta.dirname === __dirname];";
    let script = world.write("~/package/main.ts", probe_source(imports, body));
    let expected =
        json!(["B", 3, "awaited", "mine", "ping function", 42, "require", 7, "import", 1, 0, true]);
    assert_eq!(probed(ours(&world).extension(script)), expected);
}

#[test]
fn pis_modules_are_supplied_under_both_scopes() {
    let world = probing_world();
    let imports = "import { Type } from '@sinclair/typebox'; import { Check } from 'typebox/value';
        import { Compile } from 'typebox/compile'; import { StringEnum } from '@mariozechner/pi-ai';
        import { visibleWidth } from '@mariozechner/pi-tui';
        import { parseFrontmatter, truncateTail } from '@earendil-works/pi-coding-agent';";
    let body = "const schema = Type.Object({ a: StringEnum(['x']) });
        return [Check(schema, { a: 'x' }), Compile(schema).Check({ a: 'y' }), visibleWidth('日本👍'),
            parseFrontmatter('---\\na: [1]\\n---\\nText'), truncateTail('a\\nb\\nc', { maxLines: 2 }).content];";
    let script = world.write("a.ts", probe_source(imports, body));
    let expected = json!([true, false, 6, {"frontmatter": {"a": [1]}, "body": "Text"}, "b\nc"]);
    assert_eq!(probed(ours(&world).extension(script)), expected);
}

#[test]
fn scripts_in_the_agent_folder_load_by_themselves() {
    let world = probing_world();
    world.write("~/.pi/agent/extensions/mine/word.ts", "export default 'found';");
    world.write(
        "~/.pi/agent/extensions/mine/index.ts",
        probe_source("import word from './word';", "return word;"),
    );
    assert_eq!(probed(ours(&world)), "found");
}

#[test]
fn a_package_from_npm_runs_with_its_dependency_and_no_node() {
    let mut world = probing_world();
    let registry = Registry::start(&world);
    let manifest = json!({"name": "kit", "version": "1.0.0", "dependencies": {"word": "^1"}, "pi": {"extensions": ["main.ts"]}});
    let main = probe_source("import word from 'word';", "return word;");
    registry.publish([("package.json", manifest.to_string()), ("main.ts", main)]);
    registry.publish([
        ("package.json", r#"{"name": "word", "version": "1.2.0"}"#),
        ("word.txt", "installed"),
        ("index.js", "module.exports = require('fs').readFileSync(__dirname + '/word.txt', 'utf8');"),
    ]);
    world.set_env("PATH", world.root().join("nothing"));
    world.pi(["install", "npm:kit", "--grant"]).run().success();
    assert_eq!(probed(ours(&world)), "installed");
}

#[test]
fn the_scripts_of_one_package_hand_each_other_functions() {
    let world = probing_world();
    world.write_json("~/package/package.json", json!({"pi": {"extensions": ["a.ts", "b.ts"]}}));
    world.write(
        "~/package/a.ts",
        "export default (pi) => pi.events.on('ask', ({ reply }) => reply('at once'));",
    );
    let body = "let answer; pi.events.emit('ask', { reply: (text) => { answer = text; } }); return answer;";
    world.write("~/package/b.ts", probe_source("", body));
    assert_eq!(probed(ours(&world).extension(world.path("~/package"))), "at once");
}

#[test]
fn importing_cannot_read_outside_the_package() {
    let world = probing_world();
    world.write("~/secret.json", r#""classified""#);
    let body = "return Promise.all(['../secret.json', '../.pi/agent/models.json']
        .map((path) => import(path).then(() => 'read', (error) => error.message.includes('its own package'))));";
    let script = world.write("~/package/a.ts", probe_source("", body));
    assert_eq!(probed(ours(&world).extension(script)), json!([true, true]));
}

#[test]
fn what_is_loaded_at_first_use_is_all_there_and_can_be_replaced() {
    let imports = "import { builtinModules } from 'node:module'; import { Type } from 'typebox'; import { Check } from 'typebox/value';";
    let body = "globalThis.fetch = () => 'mine';
        const names = Object.getOwnPropertyNames(globalThis).reverse();
        const missing = names.filter((name) => globalThis[name] === undefined);
        const ofPi = ['tui', 'coding-agent', 'ai', 'agent-core'].map((name) => `@earendil-works/pi-${name}`);
        for (const name of [...builtinModules, ...ofPi, 'undici', 'typebox', 'typebox/compile'])
            for (const [key, value] of Object.entries(require(name))) if (value === undefined) missing.push(`${name}.${key}`);
        const schema = Type.Partial(Type.Object({ a: Type.String(), b: Type.Optional(Type.Number()) }));
        return [missing, fetch(), new Response('').body.constructor.name, URL === require('url').URL, Check(schema, {}), Check(schema, { a: 1 })];";
    let world = probing_world();
    let script = world.write("~/probe/a.ts", probe_source(imports, body));
    assert_eq!(
        probed(ours(&world).extension(script)),
        json!([["undefined"], "mine", "ReadableStream", true, true, false])
    );
}
