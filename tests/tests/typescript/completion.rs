//! Autocomplete providers that build on the usual suggestions, and paths in a script's editor.

use crate::*;

fn world() -> World {
    let world = World::scripted([Reply::text("Done.")]);
    for file in ["notes-public.txt", "notes-secret.txt"] {
        world.write(file, "");
    }
    world
}

fn provider(get_suggestions: &str) -> String {
    format!(
        "export default (pi) => pi.on('session_start', (_, ctx) => ctx.ui.addAutocompleteProvider((current) => ({{
            triggerCharacters: ['#'], getSuggestions: {get_suggestions},
            applyCompletion: (...given) => current.applyCompletion(...given),
        }})));"
    )
}

/// Marks the usual suggestions, and leaves out those that `hidden` matches.
fn filtering(hidden: &str) -> String {
    provider(&format!(
        "async (...given) => {{
            const found = await current.getSuggestions(...given);
            const items = found?.items.filter(({{ value }}) => !/{hidden}/.test(value));
            return found && {{ ...found, items: items.map((item) => ({{ ...item, label: `+${{item.label}}` }})) }};
        }}"
    ))
}

fn reading_the_project(world: &World, source: &str) -> Terminal {
    let pi = ours(world).extension(world.write("~/probe/a.ts", source)).arg("--grant");
    started(world, allowing(pi, &["read:."]))
}

#[test]
fn a_provider_sees_the_text_after_the_cursor_and_keeps_it() {
    let source = provider(
        "async (lines, row, column) => lines[row][column - 1] === '#'
            ? { prefix: '#', items: [{ value: '#1', label: `Before [${lines[row].slice(column)}]` }] } : null",
    );
    in_each(&source, world, |world, pi| {
        let terminal = started(world, pi);
        terminal.send("Fix  now\x1b[D\x1b[D\x1b[D\x1b[D#");
        terminal.wait_for("Before [ now]");
        terminal.send(key::TAB);
        terminal.wait_for("Fix #1 now");
    });
}

#[test]
fn a_provider_filters_the_usual_commands() {
    in_each(&filtering("logout"), world, |world, pi| {
        let terminal = started(world, pi);
        terminal.send("/log");
        assert!(!terminal.wait_for("+login").contains("+logout"));
    });
}

#[test]
fn a_provider_filters_the_usual_files() {
    let world = world();
    let terminal = reading_the_project(&world, &filtering("secret"));
    terminal.send("See @notes");
    assert!(!terminal.wait_for("+notes-public.txt").contains("+notes-secret"));
}

#[test]
fn a_provider_that_passes_files_on_is_not_asked_for_them() {
    let source = provider(
        "async (...given) => {
            const found = await current.getSuggestions(...given);
            setTimeout(() => ctx.ui.notify(`Passed ${found?.prefix}.`));
            return found;
        }",
    );
    let world = world();
    let terminal =
        started(&world, ours(&world).extension(world.write("~/probe/a.ts", source)).arg("--grant"));
    terminal.send("See @notes");
    terminal.wait_for("Passed @notes.");
    terminal.wait_for("notes-secret.txt");
}

#[test]
fn a_scripts_editor_completes_paths_and_mentions() {
    let source = "import { CustomEditor } from '@earendil-works/pi-coding-agent';
        export default (pi) => pi.on('session_start', (_, ctx) => ctx.ui.setEditorComponent((...given) => new CustomEditor(...given)));";
    let world = world();
    let terminal = reading_the_project(&world, source);
    terminal.send("See notes-p");
    terminal.wait_for("See notes-p");
    terminal.send(key::TAB);
    terminal.wait_for("See notes-public.txt");
    terminal.send(" and @secr");
    terminal.wait_for("notes-secret.txt");
}
