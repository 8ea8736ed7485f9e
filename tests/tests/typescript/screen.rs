//! Overlays and autocomplete providers, in pi's terminal UI and in this one.

use crate::*;

/// Plays the same keys to both programs, each with this script.
fn in_both(source: &str, play: impl Fn(&World, &Terminal)) {
    in_each(source, || World::scripted([Reply::text("Done.")]), |world, pi| play(world, &started(world, pi)));
}

/// The row and column at which `text` appears.
fn place(terminal: &Terminal, text: &str) -> (usize, usize) {
    let screen = terminal.wait_for(text);
    let mut lines = screen.lines().enumerate();
    lines.find_map(|(row, line)| Some((row, line[..line.find(text)?].chars().count()))).unwrap()
}

#[test]
fn an_overlay_is_placed_takes_keys_and_gives_its_result() {
    let source = "export default (pi) => pi.registerCommand('float', { async handler(_, ctx) {
        let typed = '';
        const result = await ctx.ui.custom((tui, theme, keys, done) => ({
            render: (width) => [`Width ${width} [${typed}]`], invalidate() {},
            handleInput: (data) => data === '\\r' ? done(typed) : (typed += data, tui.requestRender()),
        }), { overlay: true, overlayOptions: { width: '30%', anchor: 'top-right', margin: 2 } });
        ctx.ui.notify(`Got ${result}`);
    } });";
    in_both(source, |_, terminal| {
        terminal.submit("/float");
        assert_eq!(place(terminal, "Width 30 []").1, 68);
        terminal.send("ab");
        terminal.wait_for("[ab]");
        terminal.send(key::ENTER);
        terminal.wait_for("Got ab");
        terminal.wait_until_gone("Width 30");
    });
}

#[test]
fn keys_go_to_the_newest_overlay_that_is_shown_and_takes_them() {
    let source = "export default (pi) => pi.registerCommand('float', { async handler(_, ctx) {
        let lower, upper, badge;
        const box = (text, handleInput) => ({ render: () => [text], invalidate() {}, handleInput });
        const report = (name) => ctx.ui.notify(`${name}: ${[lower, upper, badge].map((it) => it.isFocused())}`);
        void ctx.ui.custom((tui) => box('Lower box', (data) => {
            if (data === 'q') return report('Lower');
            upper = tui.showOverlay(box('Upper box', () => (report('Upper'), upper.setHidden(true))), { col: 70, width: 20, row: 3 });
            badge = tui.showOverlay(box('Badge box'), { col: 70, width: 20, row: 5, nonCapturing: true });
        }), { overlay: true, overlayOptions: { col: 70, width: 20, row: 1 }, onHandle: (handle) => { lower = handle; } });
    } });";
    in_both(source, |_, terminal| {
        terminal.submit("/float");
        terminal.wait_for("Lower box");
        terminal.send("o");
        terminal.wait_for("Upper box");
        terminal.wait_for("Badge box");
        terminal.send("x");
        terminal.wait_for("Upper: false,true,false");
        terminal.wait_until_gone("Upper box");
        terminal.send("q");
        terminal.wait_for("Lower: true,false,false");
    });
}

#[test]
fn an_overlay_takes_the_focus_and_gives_it_back() {
    let source = "export default (pi) => pi.registerCommand('float', { async handler(_, ctx) {
        let side;
        const box = (text, handleInput) => ({ render: () => [text], invalidate() {}, handleInput });
        void ctx.ui.custom((tui) => box('Main box', (data) => {
            if (data === 'f') side.focus();
            side ??= tui.showOverlay(box('Side box', (key) => (side.unfocus(), ctx.ui.notify(`Side got ${key}`))), { col: 70, width: 20, row: 3, nonCapturing: true });
            ctx.ui.notify(`Main got ${data}`);
        }), { overlay: true, overlayOptions: { col: 70, width: 20, row: 1 } });
    } });";
    in_both(source, |_, terminal| {
        terminal.submit("/float");
        terminal.wait_for("Main box");
        for (key, taker) in [("o", "Main"), ("f", "Main"), ("x", "Side"), ("y", "Main")] {
            terminal.send(key);
            terminal.wait_for(&format!("{taker} got {key}"));
            terminal.wait_for("Side box");
        }
    });
}

#[test]
fn an_overlay_knows_its_bounds_and_shows_only_where_it_fits() {
    let source = "export default (pi) => pi.registerCommand('float', { async handler(_, ctx) {
        let handle;
        const handleInput = () => {
            const { row, col, width, height } = handle.getBounds();
            ctx.ui.notify(`At ${[row, col, width, height]}`);
        };
        const overlayOptions = { row: 2, col: 50, width: 20, visible: (columns) => columns >= 90 };
        void ctx.ui.custom(() => ({ render: () => ['Wide box', 'Below'], invalidate() {}, handleInput }),
            { overlay: true, overlayOptions, onHandle: (given) => { handle = given; } });
    } });";
    in_both(source, |_, terminal| {
        terminal.submit("/float");
        terminal.wait_for("Wide box");
        terminal.send("b");
        terminal.wait_for(",50,20,2");
        terminal.resize(80, 50);
        terminal.wait_until_gone("Wide box");
        terminal.resize(100, 50);
        terminal.wait_for("Wide box");
    });
}

#[test]
fn a_click_reaches_the_component_under_it() {
    let source = "import { Container, MouseRegion, Text } from '@earendil-works/pi-tui';
    export default (pi) => pi.registerCommand('float', { async handler(_, ctx) {
        const box = new Container();
        for (const name of ['First button', 'Second button']) {
            box.addChild(new MouseRegion(new Text(name, 0, 0), ({ type, x, y }) => {
                if (type === 'click') ctx.ui.notify(`Clicked ${name} at ${x},${y}`);
                return { handled: true };
            }));
        }
        void ctx.ui.custom(() => box, { overlay: true, overlayOptions: { row: 2, col: 60, width: 20 } });
    } });";
    in_each(
        source,
        || World::scripted([Reply::text("Done.")]),
        |world, pi| {
            let terminal = started(world, pi.args(["--tui-mode", "fullscreen"]));
            terminal.submit("/float");
            let (row, column) = place(&terminal, "Second button");
            terminal.send(format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 4, row + 1));
            terminal.wait_for("Clicked Second button at 3,0");
        },
    );
}

/// A script that completes `#` to a ticket, applies it with `apply`, and then runs `more`.
fn tickets(apply: &str, more: &str) -> String {
    format!(
        "import {{ CustomEditor }} from '@earendil-works/pi-coding-agent';
        export default (pi) => pi.on('session_start', (_, ctx) => {{
            ctx.ui.addAutocompleteProvider((current) => ({{
                triggerCharacters: ['#'],
                async getSuggestions(lines, row, column, options) {{
                    const prefix = /#\\d*$/.exec(lines[row].slice(0, column))?.[0];
                    if (!prefix) return current.getSuggestions(lines, row, column, options);
                    return {{ prefix, items: [{{ value: '#12', label: 'Leaky tap' }}, {{ value: '#13', label: 'Loose tile' }}] }};
                }},
                applyCompletion: {apply},
            }}));
            {more}
        }});"
    )
}

const AS_USUAL: &str = "(...given) => current.applyCompletion(...given)";

/// Chooses the second ticket, and checks the prompt that this makes.
fn choose_ticket(world: &World, terminal: &Terminal, expected: &str) {
    terminal.send("Fix é #");
    terminal.wait_for("Loose tile");
    terminal.send(key::DOWN);
    terminal.send(key::TAB);
    terminal.wait_for(expected);
    terminal.send(key::ENTER);
    terminal.wait_for("Done.");
    assert_eq!(world.model().last().prompt(), expected);
}

#[test]
fn an_autocomplete_provider_adds_suggestions_and_leaves_the_usual_ones() {
    in_both(&tickets(AS_USUAL, ""), |world, terminal| {
        choose_ticket(world, terminal, "Fix é #13");
        terminal.send("/hotk");
        terminal.wait_for("hotkeys");
    });
}

#[test]
fn an_autocomplete_provider_decides_what_a_choice_writes() {
    let apply = "([line], row, column, { value }, prefix) => {
        const text = `[${value}] ${line.slice(0, -prefix.length)}now`;
        return { lines: [text], cursorLine: 0, cursorCol: text.length };
    }";
    in_both(&tickets(apply, ""), |world, terminal| choose_ticket(world, terminal, "[#13] Fix é now"));
}

#[test]
fn an_autocomplete_provider_serves_the_scripts_own_editor() {
    let editor = "ctx.ui.setEditorComponent((...given) => new CustomEditor(...given));";
    in_both(&tickets(AS_USUAL, editor), |world, terminal| choose_ticket(world, terminal, "Fix é #13"));
}
