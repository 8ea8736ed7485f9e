//! Which of a command's arguments are files, and what it does to them.

use super::programs::GIT_VALUED;
use crate::shell::{Access, Command, FileUse, Options, Word};

/// The files that a command touches. An unknown program is taken to read all its operands.
pub fn files(command: &Command) -> Vec<FileUse> {
    let mut found = Found { cwd: command.cwd.clone(), files: Vec::new() };
    let arguments = &command.arguments[..];
    let operands = |valued| Options::anywhere(arguments, valued).operands;
    match command.program.as_str() {
        _ if command.is_wrapper => {}
        "echo" | "printf" | "basename" | "dirname" | "test" | "[" | "tr" | "which" => {}
        "rm" | "rmdir" | "unlink" | "shred" | "trash" => found.add(Access::Delete, &operands("")),
        "tee" | "touch" | "mkdir" | "truncate" => found.add(Access::Write, &operands("r reference s size m")),
        "chmod" | "chown" | "chgrp" => found.add(Access::Write, &operands("")),
        "mv" => found.transfer(arguments, Access::Delete),
        "cp" | "ln" | "install" | "rsync" | "scp" => found.transfer(arguments, Access::Read),
        "dd" => {
            for (prefix, access) in [("if=", Access::Read), ("of=", Access::Write)] {
                let named = arguments.iter().filter(|word| word.text.starts_with(prefix));
                found.add(access, &named.map(|word| word.after(prefix.len())).collect::<Vec<_>>());
            }
        }
        "find" => found.add(Access::Read, arguments.iter().take_while(|word| !word.text.starts_with('-'))),
        "grep" | "egrep" | "fgrep" if Options::anywhere(arguments, SEARCH_VALUED).has(RECURSIVE) => {
            found.search(arguments)
        }
        "rg" | "ag" => found.search(arguments),
        "grep" | "egrep" | "fgrep" | "fd" => found.filter(arguments, SEARCH_VALUED, ""),
        "awk" | "gawk" | "jq" => found.filter(arguments, "f F v", ""),
        "sed" | "yq" => found.filter(arguments, "e expression f file", "i in-place inplace"),
        "perl" | "ruby" => found.filter(arguments, "e E", "i"),
        "python" | "python3" | "node" | "deno" | "bun" => found.any(arguments, "c e eval p print", ""),
        "curl" => found.any(arguments, "H header", "o output"),
        "wget" => found.any(arguments, "header", "O output-document"),
        "sort" => found.any(arguments, "", "o output"),
        "gh" => found.any(arguments, "t title b body q jq", ""),
        "git" => found.git(arguments),
        _ => found.any(arguments, "exclude", ""),
    }
    found.files
}

const RECURSIVE: &str = "r R recursive dereference-recursive";
const SEARCH_VALUED: &str =
    "e regexp f file g glob t type A B C m max-count include exclude exclude-dir extension";

struct Found {
    cwd: std::path::PathBuf,
    files: Vec<FileUse>,
}

impl Found {
    fn add<'a>(&mut self, access: Access, words: impl IntoIterator<Item = &'a Word>) {
        let paths = words.into_iter().filter(|word| !word.text.is_empty() && !word.text.contains("://"));
        self.files.extend(paths.map(|word| FileUse::new(access, word, &self.cwd)));
    }

    /// `texts` are the options whose value is no path, and `outputs` those whose value is written.
    fn any(&mut self, arguments: &[Word], texts: &str, outputs: &str) {
        let options = Options::anywhere(arguments, &format!("{texts} {outputs}"));
        self.add(Access::Write, options.values(outputs));
        for word in options.operands.iter().chain(options.values_except(texts)) {
            // A path may follow a name or a mark, as in `KEY=path` and curl's `@path`.
            let start = word.text.find('=').map_or(0, |at| at + 1);
            let marked = usize::from(word.text[start..].starts_with('@'));
            self.add(Access::Read, [&word.after(start + marked)]);
        }
    }

    /// For a program whose first operand is a pattern or a script, unless an option gave one.
    fn filter(&mut self, arguments: &[Word], valued: &str, in_place: &str) {
        let options = Options::anywhere(arguments, valued);
        let given = options.values("e E regexp expression f file").next().is_some();
        let access = if options.has(in_place) { Access::Write } else { Access::Read };
        self.add(Access::Read, options.values("f file"));
        self.add(access, options.operands.iter().skip(usize::from(!given)));
    }

    /// For a program that reads everything below its operands, or else below the working folder.
    fn search(&mut self, arguments: &[Word]) {
        self.filter(arguments, SEARCH_VALUED, "");
        if self.files.is_empty() {
            self.add(Access::Read, [&Word::literal(".")]);
        }
        self.files.iter_mut().for_each(|file| file.is_searched = true);
    }

    /// For a program that takes sources and then a target, which may be a folder.
    fn transfer(&mut self, arguments: &[Word], of_sources: Access) {
        let options = Options::anywhere(arguments, "target-directory t suffix exclude include");
        let mut sources = options.operands.clone();
        let target = options.values("t target-directory").next().cloned();
        let target = target.or_else(|| if sources.len() > 1 { sources.pop() } else { None });
        self.add(of_sources, &sources);
        let Some(target) = target else { return };
        self.add(Access::Write, [&target]);
        // Only the name can tell whether the target is a folder.
        if target.text.ends_with(['/', '.']) || std::path::Path::new(&target.text).extension().is_none() {
            for source in &sources {
                let inside = Word::literal(format!("{}/{}", target.text, source.base_name().text));
                self.add(Access::Write, [&inside]);
            }
        }
    }

    fn git(&mut self, arguments: &[Word]) {
        let global = Options::leading(arguments, GIT_VALUED);
        global.values("C").for_each(|folder| self.cwd.push(&folder.text));
        match global.subcommand() {
            ("rm", rest) => {
                let options = Options::anywhere(rest, "");
                if !options.has("cached n dry-run") {
                    self.add(Access::Delete, &options.operands);
                }
            }
            ("mv", rest) => self.transfer(rest, Access::Delete),
            ("grep", rest) => self.filter(rest, SEARCH_VALUED, ""),
            ("config" | "check-ignore", _) => {}
            (_, rest) => self.any(rest, "m message grep S G", ""),
        }
    }
}
