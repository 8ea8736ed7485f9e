use pi_policy::{Grants, GrantsError, GrantsFile, Request};
use serde_json::json;

use crate::permission;

#[test]
fn an_update_that_asks_for_more_misses_only_that() {
    let old = [Request::required(permission("net:*"), "")];
    let new = [
        Request::required(permission("net:https://example.com"), ""),
        Request::required(permission("shell"), ""),
        Request::optional(permission("ui"), ""),
    ];
    let mut grants = Grants::default();
    grants.accept(&old);
    assert_eq!(grants.missing(&new), [&new[1]]);
}

#[test]
fn an_accepted_permission_counts_only_while_it_is_requested() {
    let mut grants = Grants::default();
    grants.accept(&[Request::required(permission("shell"), "")]);
    grants.add(permission("ui"));
    assert_eq!(grants.in_force(&[]), [permission("ui")]);
}

#[test]
fn a_rewrite_keeps_unknown_keys_and_drops_empty_entries() {
    let document = json!({"version": 1, "note": 1, "sources": {
        "npm:a": {"accepted": ["ui"], "since": "May"}, "npm:b": {"added": ["shell"]}}});
    let mut file = GrantsFile::from_json(document).unwrap();
    assert!(file.change("npm:b", |grants| grants.revoke(&permission("shell"))));
    assert_eq!(
        serde_json::to_value(&file).unwrap(),
        json!({"version": 1, "note": 1, "sources": {"npm:a": {"accepted": ["ui"], "since": "May"}}})
    );
}

#[test]
fn a_newer_or_malformed_file_is_refused() {
    assert!(matches!(
        GrantsFile::from_json(json!({"version": 2, "sources": []})),
        Err(GrantsError::Newer(2))
    ));
    let error = GrantsFile::from_json(json!({"sources": {"a": {"added": ["root"]}}})).unwrap_err();
    assert!(error.to_string().contains("`root` is not a permission"));
}
