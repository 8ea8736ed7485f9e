//! Small values that users type: a command line, a theme's colour, and variables in `models.json`.

use std::{collections::HashMap, ffi::OsString};

use futures::executor::block_on;

use crate::argv::Argv;

#[path = "../../../../host/config/src/themes/color.rs"]
mod color;
#[path = "../../../../host/providers/src/auth/template.rs"]
mod template;

use template::{Template, Variables};

/// A flag of each kind that the sorter tells apart.
#[derive(clap::Parser)]
pub struct Args {
    #[arg(short, long)]
    print: bool,
    #[arg(short, long)]
    name: Option<String>,
    #[arg(long, num_args = 0..=1)]
    list_models: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    List,
}

/// Gives the input to each parser.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    command_line(&text);
    variables(&text);
    let parsed = color::parse(&text);
    if let Some(hex) = parsed.and_then(|color| color.hex()) {
        assert_eq!(color::parse(&hex), parsed);
        assert!(parsed.and_then(color::lightness).is_some_and(|it| (-0.01..1.01).contains(&it)));
    }
}

/// What is left for the parser has nothing more to sort out.
fn command_line(line: &str) {
    let argv = Argv::split(std::iter::once("pi").chain(line.split(' ')).map(OsString::from));
    assert_eq!(Argv::split(argv.known.clone()), Argv { known: argv.known, ..Argv::default() });
}

/// Escaping gives any text back, and a value resolves just when its variables are set.
fn variables(text: &str) {
    let none = Variables::default();
    let escaped = text.replace('$', "$$").replace('!', "$!");
    assert_eq!(block_on(Template(&escaped).resolve(&none)).as_deref(), Ok(text));

    let template = Template(text);
    if template.command().is_none() {
        assert_eq!(block_on(template.resolve(&none)).is_ok(), template.is_complete(&none));
        let all: HashMap<_, _> = template.variables().map(|name| (name.into(), "set".into())).collect();
        assert!(block_on(template.resolve(&Variables::over_process(all))).is_ok());
    }
}
