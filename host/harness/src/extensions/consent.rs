//! The words in which the user is asked for permissions.

use std::{fmt::Write, path::Path};

use pi_policy::{Confinement, PathPattern, Permission, Policy, Refusal, Request, Subject};

/// An author's reason is cut here, so that it can't push the permission off the screen.
const MAX_REASON_CHARACTERS: usize = 200;

/// The user's answer about a permission.
#[derive(Debug, PartialEq)]
pub(super) enum Reply {
    Once,
    ThisRun,
    Always(Permission),
    Never,
}

/// The user's answer about the permissions that an extension can't run without.
#[derive(Debug, PartialEq)]
pub(super) enum Admission {
    Always,
    ThisRun,
    Declined,
}

/// An indented list of `requests`: each permission, what it allows and the author's reason.
///
/// `held` is what the extension has besides, which decides what its programs get.
pub fn describe_requests(requests: &[Request], held: &[Permission]) -> String {
    let runs_programs = requests.iter().any(|request| matches!(request.permission, Permission::Exec(_)));
    let all = requests.iter().map(|request| &request.permission).chain(held);
    let confinement = Confinement::of(runs_programs && pi_sandbox::can_confine(), all);
    let mut text = String::new();
    for Request { permission, reason, optional } in requests {
        let when = if *optional { " (optional)" } else { "" };
        let _ = writeln!(text, "  {}{when}", one_line(&permission.to_string(), usize::MAX));
        let _ = writeln!(text, "      {}.", permission.sentence(confinement));
        if !reason.is_empty() {
            let _ = writeln!(text, "      Its reason: {}", one_line(reason, MAX_REASON_CHARACTERS));
        }
    }
    text
}

/// `text` on one line with no escape sequence, cut to `limit` characters.
pub(super) fn one_line(text: &str, limit: usize) -> String {
    pi_protocol::text::plain(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(limit)
        .collect()
}

/// Why a run with nobody to ask stops.
pub(super) fn missing_text(subject: &Subject, missing: &[Request], held: &[Permission]) -> String {
    let flags = subject.how_to_allow(missing.iter().map(|request| &request.permission));
    let shortcut = if subject.tried { ", or --grant to accept what it asks for" } else { "" };
    format!(
        "{} needs permission to run:\n{}{flags}{shortcut}.",
        heading(subject),
        describe_requests(missing, held)
    )
}

/// The question about the permissions that an extension can't run without.
pub(super) fn admission(
    subject: &Subject,
    missing: &[Request],
    held: &[Permission],
) -> (String, Vec<(String, Admission)>) {
    let title = format!("{} needs permission to run\n{}", heading(subject), describe_requests(missing, held));
    let choices = [
        ("Allow for this run", Admission::ThisRun),
        ("Always allow", Admission::Always),
        ("Continue without it", Admission::Declined),
    ];
    (title.trim_end().to_owned(), choices.map(|(label, choice)| (label.to_owned(), choice)).into())
}

/// The question at the first use of `permission`.
pub(super) fn first_use(
    refusal: &Refusal,
    permission: &Permission,
    requests: &[Request],
    policy: &Policy,
) -> (String, Vec<(String, Reply)>) {
    let reason =
        requests.iter().find(|request| request.permission == *permission).map(|it| it.reason.as_str());
    let asked = [Request::required(permission.clone(), reason.unwrap_or_default())];
    let details = describe_requests(&asked, policy.held());
    let title = format!("{} wants to {}\n{}", heading(&refusal.subject), refusal.action, details.trim_end());
    // Seeing the conversation or holding part of the screen has no single use to allow.
    let briefly = match permission {
        Permission::Conversation | Permission::Ui => ("Allow for this run".to_owned(), Reply::ThisRun),
        _ => ("Allow once".to_owned(), Reply::Once),
    };
    let mut choices = vec![
        briefly,
        ("Always allow".to_owned(), Reply::Always(permission.clone())),
        ("Never allow".to_owned(), Reply::Never),
    ];
    if let (None, Some(folder)) = (reason, enclosing(permission, policy)) {
        choices.push((format!("Always allow {folder}"), Reply::Always(folder)));
    }
    (title, choices)
}

/// The same access to the project, or else to the folder of the file, if that would open the file.
fn enclosing(permission: &Permission, policy: &Policy) -> Option<Permission> {
    let (path, with_access): (_, fn(PathPattern) -> Permission) = match permission {
        Permission::Read(path) => (path, Permission::Read),
        Permission::Write(path) => (path, Permission::Write),
        _ => return None,
    };
    let places = policy.places();
    let (path, project) = (path.locate(places), pi_sandbox::real_path(&places.project));
    let folder: &Path = if path.starts_with(&project) { &project } else { path.parent()? };
    let wider = with_access(PathPattern::exactly(folder));
    let opens = policy.clone().holding([wider.clone()]).satisfies(permission);
    (opens && folder != path && !places.home.starts_with(folder)).then_some(wider)
}

fn heading(subject: &Subject) -> String {
    format!("Extension {} ({})", subject.name, one_line(&subject.source, usize::MAX))
}
