//! The compatibility run: loads TypeScript extensions in pi and in this `pi`, and compares the tools,
//! commands and errors that each ends up with.
//!
//! ```text
//! compat [--fetch-only] FOLDER [examples | example:NAME | PACKAGE | @LIST | ./PATH]…
//! ```
//!
//! `PACKAGE` is a name on npm, with or without a version, and `@LIST` is a file of them. `./PATH` is a package
//! whose dependencies are installed. `FOLDER` keeps what was fetched and what pi made of it. pi runs a package's code with no sandbox: use a machine that you can
//! spare, or fetch first and then run without a network.

mod observation;
mod subject;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use observation::Observation;
use subject::Subject;

const USAGE: &str =
    "usage: compat [--fetch-only] FOLDER [examples | example:NAME | PACKAGE | @LIST | ./PATH]…";

fn main() -> ExitCode {
    let mut arguments: Vec<String> = env::args().skip(1).collect();
    let fetches_only = arguments.extract_if(.., |argument| argument == "--fetch-only").count() > 0;
    let Some((folder, names)) = arguments.split_first().filter(|(_, names)| !names.is_empty()) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    match run(Path::new(folder), names, fetches_only) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("{problem}");
            ExitCode::FAILURE
        }
    }
}

fn run(folder: &Path, names: &[String], fetches_only: bool) -> Result<(), String> {
    let created = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    let folder = created.map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut subjects = Vec::new();
    for name in names {
        subjects.extend(Subject::named(name, &folder)?);
    }
    if fetches_only {
        return Ok(());
    }
    // The kit panics when a process ends early, which here is a result and not a failure.
    std::panic::set_hook(Box::new(|_| ()));
    let (their_own, our_own) = (Observation::in_pi(None), Observation::in_ours(None));
    let mut matching = 0;
    for subject in &subjects {
        let theirs = remembered(subject).without(&their_own);
        let ours = Observation::in_ours(Some(subject)).without(&our_own);
        let differences = ours.differences_from(&theirs);
        matching += usize::from(differences.is_empty());
        println!(
            "{:8} {}: {}",
            if differences.is_empty() { "same" } else { "DIFFERS" },
            subject.name,
            theirs.summary()
        );
        differences.iter().for_each(|difference| println!("         {difference}"));
    }
    println!("{matching} of {} match", subjects.len());
    Ok(())
}

/// What pi makes of a subject. pi is slow to start, and its answer doesn't change.
fn remembered(subject: &Subject) -> Observation {
    let file = subject.folder.join("in-pi.json");
    fs::read(&file).ok().and_then(|saved| serde_json::from_slice(&saved).ok()).unwrap_or_else(|| {
        let observation = Observation::in_pi(Some(subject));
        if let Err(cause) = fs::write(&file, serde_json::to_vec_pretty(&observation).expect("plain data")) {
            eprintln!("{}: {cause}", file.display());
        }
        observation
    })
}
