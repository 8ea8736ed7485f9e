//! Programs that run their arguments or their input, and those that change what later commands see.

use super::walk::{SUBSTITUTED_FILE, Walker};
use super::{Command, Input, Options, Word};

const SHELLS: [&str; 10] = ["sh", "bash", "zsh", "dash", "ksh", "mksh", "ash", "fish", "csh", "tcsh"];

/// For a program that runs its operands: its options that take a value, and how many operands come first.
fn wrapper(program: &str) -> Option<(&'static str, usize)> {
    Some(match program {
        "builtin" | "busybox" | "caffeinate" | "command" | "nohup" | "setsid" | "unbuffer" => ("", 0),
        "bunx" | "npx" => ("p package", 0),
        "chroot" => ("userspec groups", 1),
        "chrt" | "taskset" => ("", 1),
        "doas" | "pkexec" | "sudo" => ("u user g group C D chdir h host p prompt r role t type T U", 0),
        "env" => ("u unset C chdir S split-string", 0),
        "exec" => ("a", 0),
        "flock" => ("w timeout E conflict-exit-code", 1),
        "ionice" => ("c class n classdata", 0),
        "ltrace" | "strace" => ("e o p s", 0),
        "nice" => ("n adjustment", 0),
        "stdbuf" => ("i input o output e error", 0),
        "time" => ("f format o output", 0),
        "timeout" => ("k kill-after s signal", 1),
        "xargs" => ("a arg-file d delimiter E I L n max-args P max-procs s max-chars", 0),
        _ => return None,
    })
}

impl Walker<'_> {
    /// Records a simple command and whatever it runs in turn. Returns what it writes to standard output.
    pub fn run(&mut self, words: &[Word], input: Input) -> Input {
        let Some((name, arguments)) = words.split_first() else { return Input::File };
        let name = name.base_name();
        let command = Command {
            program: name.text.clone(),
            arguments: arguments.to_vec(),
            input,
            cwd: self.cwd.clone(),
            is_wrapper: false,
        };
        if !name.is_known() || (name.is_glob && name.text.contains(['*', '?', '['])) {
            self.doubt(&command.text(), "runs a program whose name is computed");
        }
        let index = self.found.commands.len();
        self.found.commands.push(command.clone());
        self.nested(&command.program, |walker| {
            let is_wrapper = walker.look_inside(&command);
            walker.found.commands[index].is_wrapper = is_wrapper && walker.found.commands.len() > index + 1;
        });
        output(command)
    }

    /// Returns whether the command does nothing more than what was found in it.
    fn look_inside(&mut self, command: &Command) -> bool {
        let Command { program, arguments, .. } = command;
        match program.as_str() {
            name if SHELLS.contains(&name) => self.shell(command),
            "eval" => self.run_text(&Word::join(arguments), command),
            "watch" => {
                self.run_text(&Word::join(&Options::leading(arguments, "n interval").operands), command)
            }
            name => match wrapper(name) {
                Some((valued, skipped)) => self.in_subshell(|walker| walker.unwrap(command, valued, skipped)),
                None => {
                    self.side_effects(command);
                    return false;
                }
            },
        }
        true
    }

    fn side_effects(&mut self, command: &Command) {
        let arguments = &command.arguments[..];
        match command.program.as_str() {
            "cd" | "pushd" | "popd" => self.change_folder(command),
            "source" | "." => arguments.iter().take(1).for_each(|file| self.run_file(file, command)),
            "trap" => {
                if let [action, _, ..] = &Options::leading(arguments, "").operands[..] {
                    // What a variable holds here is nearly always a path, so the text is read as it stands.
                    self.in_subshell(|walker| walker.script(&action.text, &Input::File));
                }
            }
            "alias" => {
                for (_, text) in arguments.iter().filter_map(|word| word.text.split_once('=')) {
                    self.in_subshell(|walker| walker.script(text, &Input::File));
                }
            }
            "su" | "runuser" | "script" => {
                let options = Options::anywhere(arguments, "c command");
                options.values("c command").for_each(|text| self.run_apart(text, command));
            }
            "ssh" => match &Options::leading(arguments, "b c D E e F i J L l m O o p R S W w").operands[..] {
                [_, remote @ ..] if !remote.is_empty() => self.run_apart(&Word::join(remote), command),
                _ => self.run_input(command),
            },
            "parallel" => {
                let operands = Options::leading(arguments, "j jobs n N S").operands;
                let template = operands.split(|word| word.text.starts_with(":::")).next().unwrap_or_default();
                self.run_apart(&Word::join(template), command);
            }
            "find" | "fd" => {
                let starts = ["-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"];
                for action in arguments.split(|word| word.text == ";" || word.text == "+") {
                    if let Some(at) = action.iter().position(|word| starts.contains(&&*word.text)) {
                        self.in_subshell(|walker| walker.run(&action[at + 1..], Input::File));
                    }
                }
            }
            _ => {
                let inner = delegated(command);
                self.in_subshell(|walker| walker.run(&inner, command.input.clone()));
            }
        }
    }

    fn unwrap(&mut self, command: &Command, valued: &str, skipped: usize) {
        let options = Options::leading(&command.arguments, valued);
        let operands = options.operands.get(skipped..).unwrap_or_default();
        let mut inner: Vec<_> = operands.iter().skip_while(|word| is_assignment(word)).cloned().collect();
        let mut input = command.input.clone();
        match command.program.as_str() {
            "command" if options.has("v V") => return,
            "env" => {
                options.values("C chdir").for_each(|folder| self.cwd.push(&folder.text));
                if let Some(line) = options.values("S split-string").next() {
                    inner.insert(0, line.clone());
                    return self.run_text(&Word::join(&inner), command);
                }
            }
            "flock" if inner.first().is_some_and(|word| word.text == "-c" || word.text == "--command") => {
                return self.run_text(&Word::join(&inner[1..]), command);
            }
            "xargs" => {
                let placeholder = options.values("I").next().map(|word| word.text.as_str());
                for word in
                    inner.iter_mut().filter(|word| placeholder.is_some_and(|it| word.text.contains(it)))
                {
                    *word = Word::unknown(&word.text);
                }
                if placeholder.is_none() && !inner.is_empty() {
                    inner.extend(match input {
                        Input::Text(text) => text.text.split_whitespace().map(Word::literal).collect(),
                        _ => vec![Word::unknown("…")],
                    });
                }
                input = Input::File;
            }
            _ => {}
        }
        self.run(&inner, input);
    }

    fn shell(&mut self, command: &Command) {
        // `+o name` switches an option off, and is read like `-o name`.
        let dashed = |word: &Word| match word.text.strip_prefix('+') {
            Some(letters) => Word::literal(format!("-{letters}")),
            None => word.clone(),
        };
        let arguments: Vec<_> = command.arguments.iter().map(dashed).collect();
        let options = Options::leading(&arguments, "o O rcfile init-file");
        match options.operands.first() {
            _ if options.has("n version help") => {}
            Some(text) if options.has("c command") => self.run_apart(text, command),
            Some(file) if !options.has("s") => self.run_file(file, command),
            _ => self.run_input(command),
        }
    }

    /// An ordinary script file is not looked into.
    fn run_file(&mut self, file: &Word, command: &Command) {
        match file.text.as_str() {
            SUBSTITUTED_FILE => self.doubt_text(command),
            "-" | "/dev/stdin" | "/dev/fd/0" => self.run_input(command),
            _ => {}
        }
    }

    fn run_input(&mut self, command: &Command) {
        match &command.input {
            Input::Text(text) => self.run_apart(text, &Command { input: Input::File, ..command.clone() }),
            Input::Computed => self.doubt_text(command),
            Input::File => {}
        }
    }

    fn run_apart(&mut self, text: &Word, command: &Command) {
        self.in_subshell(|walker| walker.run_text(text, command));
    }

    fn run_text(&mut self, text: &Word, command: &Command) {
        if text.is_known() { self.script(&text.text, &command.input) } else { self.doubt_text(command) }
    }

    fn doubt_text(&mut self, command: &Command) {
        self.doubt(&command.text(), "has a shell run text that is downloaded or computed");
    }

    fn change_folder(&mut self, command: &Command) {
        let target = match Options::leading(&command.arguments, "").subcommand().0 {
            name if name == "-" || command.program == "popd" => self.earlier_folders.pop(),
            "" => Some(self.home.to_owned()),
            name => Some(self.cwd.join(name)),
        };
        if let Some(target) = target {
            let left = std::mem::replace(&mut self.cwd, target);
            self.earlier_folders.extend((command.program != "popd").then_some(left));
        }
    }
}

/// The command that a subcommand such as `docker exec` or `uv run` runs.
fn delegated(command: &Command) -> Vec<Word> {
    const CONTAINER: &str =
        "e env env-file u user w workdir v volume p publish name network entrypoint f file";
    let (valued, skipped) = match command.program.as_str() {
        "docker" | "podman" | "docker-compose" => (CONTAINER, 1),
        "bundle" | "npm" | "pipenv" | "pnpm" | "poetry" | "uv" | "yarn" => ("with python package", 0),
        "kubectl" => {
            return command.arguments.iter().skip_while(|it| it.text != "--").skip(1).cloned().collect();
        }
        _ => return Vec::new(),
    };
    let runs_scripts = matches!(command.program.as_str(), "npm" | "pnpm" | "yarn");
    let mut options = Options::leading(&command.arguments, valued);
    if let ("compose" | "container", rest) = options.subcommand() {
        options = Options::leading(rest, valued);
    }
    match options.subcommand() {
        ("run", _) if runs_scripts => Vec::new(),
        ("exec" | "run", rest) => Options::leading(rest, valued).operands.into_iter().skip(skipped).collect(),
        _ => Vec::new(),
    }
}

fn is_assignment(word: &Word) -> bool {
    word.text == "-" || word.text.split_once('=').is_some_and(|(name, _)| !name.contains('/'))
}

/// What a command prints, where its text alone tells.
fn output(command: Command) -> Input {
    let is_printf = match command.program.as_str() {
        "cat" if command.arguments.is_empty() => return command.input,
        "echo" => false,
        "printf" => true,
        _ => return Input::Computed,
    };
    let is_option = |word: &&Word| ["-n", "-e", "-E", "-ne", "-en", "--"].contains(&&*word.text);
    let (options, words) = command.arguments.split_at(command.arguments.iter().take_while(is_option).count());
    let joined = Word::join(words);
    // Shells disagree on every other escape, and on whether a bare `echo` decodes any.
    let decodes = is_printf || options.last().is_some_and(|option| option.text.contains('e'));
    let text =
        if decodes { joined.text.replace(r"\n", "\n").replace(r"\t", "\t") } else { joined.text.clone() };
    let is_format = is_printf && (text.contains('%') || words.len() > 1);
    let is_known = joined.is_known() && !is_format && !text.contains('\\');
    Input::Text(if is_known { Word::literal(text) } else { Word::unknown(joined.text) })
}
