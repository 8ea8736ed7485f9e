use pi_policy::{Action, Cause, Decision, Grants, Policy, Request, Subject, is_public_address};
use url::Url;

use crate::{permission, places, policy};

#[test]
fn each_permission_allows_its_own_action_and_no_other() {
    let url = Url::parse("https://example.com/a").unwrap();
    let table = [
        ("conversation", Action::Conversation("read messages")),
        ("steer", Action::Steer("send a message")),
        ("ui", Action::Ui("replace the footer")),
        ("agents", Action::Agents("call a model")),
        ("read:/in", Action::Read("/in/a".as_ref())),
        ("write:/out", Action::Write("/out/a".as_ref())),
        ("net:https://example.com", Action::Net(&url)),
        ("env:TOKEN", Action::Env("TOKEN")),
        ("credential:zai", Action::Credential("zai")),
        ("exec:git", Action::Exec("git", &[])),
    ];
    for (granted, _) in table {
        for (needed, action) in table {
            assert_eq!(policy(&[granted]).allows(&action), granted == needed, "{granted}: {action}");
        }
        assert!(!policy(&[granted]).allows(&Action::Shell));
    }
}

#[test]
fn origins_match_by_scheme_host_and_port() {
    for (granted, url, allowed) in [
        ("net:https://example.com", "https://EXAMPLE.com.:443/x", true),
        ("net:https://example.com", "http://example.com", false),
        ("net:https://example.com", "https://example.com:8443", false),
        ("net:https://example.com", "https://example.com.evil.test", false),
        ("net:https://example.com", "https://example.com@evil.test", false),
        ("net:example.com", "http://example.com:81", true),
        ("net:https://*.example.com", "https://a.example.com", true),
        ("net:https://*.example.com", "https://a.b.example.com", false),
        ("net:https://*.example.com", "https://example.com", false),
        ("net:*", "https://example.com", true),
        ("net:*", "file:///etc/passwd", false),
        ("net:*", "http://localhost:3000", false),
        ("net:*", "http://app.localhost.", false),
        ("net:*", "http://2130706433", false),
        ("net:*", "http://[::ffff:10.0.0.1]", false),
        ("net:*", "http://169.254.1.1", false),
        ("net:http://127.0.0.1:*", "http://127.0.0.1:9", true),
    ] {
        let url = Url::parse(url).unwrap();
        assert_eq!(policy(&[granted]).allows(&Action::Net(&url)), allowed, "{granted}: {url}");
    }
}

#[test]
fn a_name_that_resolves_to_a_private_address_must_be_named() {
    let url = Url::parse("https://wiki.example.com").unwrap();
    let connect = Action::Connect(&url, "10.1.2.3".parse().unwrap());
    assert_eq!(policy(&["net:*"]).check(&connect).unwrap_err().cause, Cause::PrivateAddress);
    assert!(!policy(&["net:*.example.com"]).allows(&connect));
    assert!(policy(&["net:wiki.example.com"]).allows(&connect));
    assert!(policy(&["net:*"]).allows(&Action::Connect(&url, "93.184.216.34".parse().unwrap())));
}

#[test]
fn reserved_addresses_are_not_public() {
    let private =
        "0.0.0.0 100.64.0.1 172.16.0.1 224.0.0.1 :: ::1 fe80::1 fd00::1 64:ff9b::a00:1 2002:7f00:1::";
    for address in private.split(' ') {
        assert!(!is_public_address(address.parse().unwrap()), "{address}");
    }
    for address in ["100.128.0.1", "172.32.0.1", "2606:2800::1", "::ffff:93.184.216.34"] {
        assert!(is_public_address(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn ordinary_variables_need_no_grant() {
    for (name, free) in [("HOME", true), ("LC_ALL", true), ("OPENAI_API_KEY", false), ("", false)] {
        assert_eq!(policy(&[]).allows(&Action::Env(name)), free, "{name}");
    }
}

#[test]
fn exec_names_one_program_and_only_shell_or_run_lift_confinement() {
    assert!(!policy(&["exec:git"]).allows(&Action::Exec("./git", &[])));
    assert!(!policy(&["exec:git"]).runs_unconfined("git", &[]));
    assert!(policy(&["shell"]).allows(&Action::Exec("git", &[])));
    assert!(policy(&["shell"]).runs_unconfined("git", &[]));
}

#[test]
fn only_requested_permissions_are_asked_for_and_never_after_a_refusal() {
    let requests = [Request::optional(permission("env:AWS_*"), "To sign in")];
    let build = |grants: &Grants| Policy::new(Subject::tried("x", "x"), places().into(), &requests, grants);
    let mut grants = Grants::default();
    let Decision::Ask(refusal) = build(&grants).decide(&Action::Env("AWS_PROFILE")) else { panic!() };
    assert_eq!(refusal.permission.as_deref(), Some(&permission("env:AWS_*")));
    assert!(matches!(build(&grants).decide(&Action::Env("OTHER")), Decision::Deny(_)));
    assert!(matches!(build(&grants).asking_for_anything().decide(&Action::Env("OTHER")), Decision::Ask(_)));
    grants.refuse(permission("env:AWS_*"));
    assert!(matches!(build(&grants).decide(&Action::Env("AWS_PROFILE")), Decision::Deny(_)));
}

#[test]
fn a_refusal_names_the_extension_the_action_and_the_flag() {
    assert_eq!(
        policy(&[]).check(&Action::Read("/a b".as_ref())).unwrap_err().to_string(),
        "Extension probe may not read /a b: permission denied. To allow it, add --allow 'read:/a b'"
    );
    let installed =
        Policy::new(Subject::installed("kit", "npm:kit"), places().into(), &[], &Grants::default());
    assert_eq!(
        installed.check(&Action::Shell).unwrap_err().to_string(),
        "Extension kit may not run a shell command: permission denied. To allow it, run \
         `pi permissions grant npm:kit shell`, or for one run add -e npm:kit --allow shell"
    );
}

#[test]
fn a_name_with_an_escape_sequence_is_never_asked_for_or_printed() {
    let decision = policy(&[]).asking_for_anything().decide(&Action::Env("A\x1b]2;x\x07"));
    assert!(matches!(decision, Decision::Deny(refusal) if !refusal.to_string().contains('\x1b')));
}
