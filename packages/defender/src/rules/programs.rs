//! The built-in rules about programs and their options.

use super::{paths, sql};
use crate::shell::{Access, Command, FileUse, Finding, Options, Word};

/// The rules in words, for `/defender:patterns`.
pub const SUMMARY: [&str; 10] = [
    "recursive or forced rm, and find that deletes",
    "sudo, su, doas and their like",
    "DROP, TRUNCATE, or DELETE with no WHERE, given to a database client",
    "git: a forced or deleting push, a hard reset, a forced clean",
    "downloaded or computed text run by a shell, and computed program names",
    "writing to a device, and mkfs",
    "forced docker rm, docker system prune, npm unpublish",
    "world-writable chmod, recursive chown",
    "fork bombs; shutdown, reboot, halt, poweroff",
    "anything that doesn't parse",
];

/// git's own options that take a value.
pub const GIT_VALUED: &str = "C c git-dir work-tree namespace config-env";

const POWER: [&str; 4] = ["shutdown", "reboot", "halt", "poweroff"];

/// What is dangerous about a command, if anything.
pub fn danger(command: &Command) -> Option<&'static str> {
    let arguments = &command.arguments[..];
    let options = || Options::anywhere(arguments, "");
    let names = |wanted: &[&str]| options().operands.iter().any(|word| wanted.contains(&&*word.text));
    match command.program.as_str() {
        "rm" if options().has("r R recursive") => Some("deletes recursively"),
        "rm" if options().has("f force") => Some("deletes by force"),
        "rm" if arguments.iter().any(|word| word.text.starts_with("-$")) => Some("has computed options"),
        "find" | "fd" => deletes_matches(arguments).then_some("deletes the files that it finds"),
        "sudo" | "sudoedit" | "su" | "doas" | "pkexec" | "runuser" => Some("runs as another user"),
        "git" => git(arguments),
        "docker" | "podman" => docker(arguments),
        "npm" | "pnpm" | "yarn" => {
            let options = Options::anywhere(arguments, "registry otp prefix w workspace");
            (options.subcommand().0 == "unpublish" && !options.has("dry-run"))
                .then_some("unpublishes a package")
        }
        "chmod" => is_world_writable(options().subcommand().0).then_some("lets everyone write"),
        "chown" | "chgrp" => options().has("R recursive").then_some("changes ownership recursively"),
        "dropdb" => Some("drops a database"),
        "systemctl" => names(&POWER).then_some("stops the machine"),
        name if POWER.contains(&name) => Some("stops the machine"),
        name if name.starts_with("mkfs") || name == "mke2fs" => Some("formats a file system"),
        _ => sql::danger(command),
    }
}

/// Finds a write to a disk or the like.
pub fn device_write(file: &FileUse) -> Option<Finding> {
    const HARMLESS: [&str; 12] =
        ["null", "zero", "full", "stdin", "stdout", "stderr", "tty", "fd", "pts", "shm", "tcp", "udp"];
    let path = paths::normalise(&file.path);
    let device = path.strip_prefix("/dev").ok().filter(|_| file.access != Access::Read)?;
    let is_harmless = HARMLESS.iter().any(|name| device.starts_with(name));
    (!is_harmless).then(|| Finding::new(path.to_string_lossy(), "writes to a device"))
}

fn deletes_matches(arguments: &[Word]) -> bool {
    let previous = std::iter::once("").chain(arguments.iter().map(|word| word.text.as_str()));
    previous.zip(arguments).any(|(previous, word)| match previous {
        "-exec" | "-execdir" | "-ok" | "-okdir" | "-x" | "-X" | "--exec" | "--exec-batch" => {
            ["rm", "unlink", "shred"].contains(&&*word.base_name().text)
        }
        "-name" | "-iname" | "-path" | "-regex" => false,
        _ => word.text == "-delete",
    })
}

fn git(arguments: &[Word]) -> Option<&'static str> {
    let global = Options::leading(arguments, GIT_VALUED);
    let (subcommand, rest) = global.subcommand();
    let options = Options::anywhere(rest, "o push-option e exclude repo receive-pack");
    let refspec_starts =
        |mark| options.operands.iter().any(|it| it.text.len() > 1 && it.text.starts_with(mark));
    match subcommand {
        "push" | "clean" if options.has("n dry-run") => None,
        "push" if options.has("f force-with-lease mirror") || refspec_starts('+') => Some("forces a push"),
        "push" if options.has("d delete prune") || refspec_starts(':') => Some("deletes a remote branch"),
        "reset" if options.has("hard") => Some("discards uncommitted changes"),
        "clean" if options.has("f force") => Some("deletes untracked files"),
        _ if global.operands.first().is_some_and(|word| !word.is_known()) => {
            Some("has a computed subcommand")
        }
        _ => None,
    }
}

fn docker(arguments: &[Word]) -> Option<&'static str> {
    let global = Options::leading(arguments, "H host c context config l log-level");
    let options = Options::anywhere(&global.operands, "");
    let words: Vec<_> = options.operands.iter().map(|word| word.text.as_str()).collect();
    match words[..] {
        ["system", "prune", ..] => Some("removes all unused containers and images"),
        ["rm" | "rmi", ..] | ["container" | "image" | "volume", "rm" | "remove", ..] => {
            options.has("f force").then_some("removes a container, image or volume by force")
        }
        _ => None,
    }
}

fn is_world_writable(mode: &str) -> bool {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        return bits & 0o002 != 0;
    }
    mode.split(',').any(|clause| {
        let (who, actions) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
        let mut adding = false;
        who.contains(['a', 'o'])
            && actions.chars().any(|symbol| {
                adding = matches!(symbol, '+' | '=') || (adding && symbol != '-');
                adding && symbol == 'w'
            })
    })
}
