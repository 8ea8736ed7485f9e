//! Sorts out the parts of pi's command line that no parser takes: short flags of several letters, and flags
//! that only an extension knows.

use std::{ffi::OsString, path::PathBuf};

use clap::CommandFactory;

use crate::args::Args;

/// pi's short flags that a parser would read as clusters.
pub const LONG_SHORTS: [(&str, &str); 8] = [
    ("-nt", "--no-tools"),
    ("-nbt", "--no-builtin-tools"),
    ("-xt", "--exclude-tools"),
    ("-ne", "--no-extensions"),
    ("-ns", "--no-skills"),
    ("-np", "--no-prompt-templates"),
    ("-nc", "--no-context-files"),
    ("-na", "--no-approve"),
];

/// The command line, sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Argv {
    /// What the parser takes, with the program's name first.
    pub known: Vec<OsString>,
    /// The long flags that it doesn't know.
    pub extension_flags: Vec<ExtensionFlag>,
    /// `--agent-dir`, which may stand before a subcommand.
    pub agent_dir: Option<PathBuf>,
    /// `--offline`, which may too.
    pub offline: bool,
    /// Whether `--help` was given, other than to a subcommand.
    pub help: bool,
}

/// A `--flag` for an extension.
#[derive(Debug, PartialEq)]
pub struct ExtensionFlag {
    /// Without the dashes.
    pub name: String,
    /// The text after `=`, or else the next word.
    pub value: Option<String>,
    /// For a value that was the next word: its place among the prompts, should the flag take no value.
    pub prompt_index: Option<usize>,
}

impl Argv {
    /// Sorts the words of a command line.
    pub fn split(words: impl IntoIterator<Item = OsString>) -> Self {
        let parser = Args::command();
        let mut words = words.into_iter().peekable();
        let mut argv = Self { known: words.next().into_iter().collect(), ..Self::default() };
        let mut in_subcommand = false;
        let mut prompts = 0;
        while let Some(word) = words.next_if(|word| word != "--") {
            let word =
                LONG_SHORTS.iter().find(|(short, _)| word == *short).map_or(word, |(_, long)| long.into());
            let text = word.to_string_lossy().into_owned();
            let (flag, inline) =
                text.split_once('=').map_or((&*text, None), |(flag, value)| (flag, Some(value)));
            in_subcommand |= argv.known.len() == 1 && parser.find_subcommand(&word).is_some();
            let long = flag.strip_prefix("--");
            let short = flag.strip_prefix('-').and_then(|letter| letter.parse::<char>().ok());
            let known = parser.get_arguments().find(|arg| {
                long.is_some() && arg.get_long() == long || short.is_some() && arg.get_short() == short
            });

            if flag == "--agent-dir" && (inline.is_some() || words.peek().is_some()) {
                argv.agent_dir = inline.map(OsString::from).or_else(|| words.next()).map(PathBuf::from);
            } else if word == "--offline" {
                argv.offline = true;
            } else if in_subcommand {
                argv.known.push(word);
            } else if word == "--help" || word == "-h" {
                argv.help = true;
            } else if let Some(known) = known {
                argv.known.push(word);
                let optional = known.get_num_args().is_some_and(|count| count.min_values() == 0);
                if inline.is_none() && known.get_action().takes_values() && !optional {
                    argv.known.extend(words.next());
                }
            } else if let Some(name) = long.filter(|name| !name.contains(char::is_whitespace)) {
                let is_value =
                    |next: &OsString| inline.is_none() && !next.to_string_lossy().starts_with(['-', '@']);
                let next = words.next_if(is_value).map(|next| next.to_string_lossy().into_owned());
                let prompt_index = next.is_some().then_some(prompts);
                let value = inline.map(String::from).or(next);
                argv.extension_flags.push(ExtensionFlag { name: name.into(), value, prompt_index });
            } else {
                prompts += usize::from(!text.starts_with('@'));
                argv.known.push(word);
            }
        }
        argv.known.extend(words);
        argv
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn split(line: &str) -> Argv {
        Argv::split(line.split(' ').map(OsString::from))
    }

    #[test]
    fn short_flags_of_several_letters_are_not_clusters() {
        let args = Args::parse_from(split("pi -nt -xt -ne -n -ns -- -nc").known);
        assert!(args.tools.no_tools && !args.resources.no_extensions && !args.resources.no_context_files);
        assert_eq!(args.tools.exclude_tools, ["-ne"]);
        assert_eq!(args.session.name.as_deref(), Some("-ns"));
        assert_eq!(args.messages, ["-nc"]);
    }

    #[test]
    fn unknown_long_flags_are_kept_for_extensions() {
        let argv = split("pi one --preset=a --plan two --bare -p");
        assert_eq!(argv.known, ["pi", "one", "-p"]);
        let flags: Vec<_> =
            argv.extension_flags.iter().map(|it| (&*it.name, it.value.as_deref(), it.prompt_index)).collect();
        assert_eq!(
            flags,
            [("preset", Some("a"), None), ("plan", Some("two"), Some(1)), ("bare", None, None)]
        );
    }

    #[test]
    fn a_prompt_after_a_flag_is_never_a_subcommand() {
        let args = Args::parse_from(split("pi -p list").known);
        assert!(args.command.is_none());
        assert_eq!(args.messages, ["list"]);
    }

    #[test]
    fn the_agent_folder_and_offline_may_come_before_a_subcommand_or_after_it() {
        assert_eq!(split("pi doctor --offline"), split("pi --offline doctor"));
        let argv = split("pi --offline --agent-dir here completions bash");
        assert!(argv.offline);
        assert_eq!(argv.agent_dir, Some("here".into()));
        assert!(Args::parse_from(argv.known).command.is_some());
    }
}
