use pi_policy::{Confinement, Permission};

use crate::permission;

#[test]
fn permissions_have_one_written_form() {
    for (written, canonical) in [
        ("conversation", "conversation"),
        ("read:.", "read:."),
        ("read:$PROJECT", "read:."),
        ("read:src/../docs/", "read:./docs"),
        ("read:./~", "read:./~"),
        ("write:$HOME/.pi/defender.yaml", "write:~/.pi/defender.yaml"),
        ("write:$AGENT/x.json", "write:$AGENT/x.json"),
        ("read:/../etc//hosts", "read:/etc/hosts"),
        ("net:*", "net:*"),
        ("net:HTTPS://API.Example.com:443/", "net:https://api.example.com"),
        ("net:https://oidc.*.example.com", "net:https://oidc.*.example.com"),
        ("net:http://127.1:*", "net:http://127.0.0.1:*"),
        ("net:[::1]:8080", "net:[::1]:8080"),
        ("net:http://[::1]", "net:http://[::1]"),
        ("env:AWS_*", "env:AWS_*"),
        ("credential:llama-server=*", "credential:llama-server=*"),
        ("exec:git", "exec:git"),
        ("run:npx -y \"a b\"", "run:npx -y 'a b'"),
        ("urls:settings#llama.servers", "urls:settings#llama.servers"),
        ("servers:.mcp.json#mcpServers", "servers:./.mcp.json#mcpServers"),
        ("servers:--mcp-config#mcpServers", "servers:--mcp-config#mcpServers"),
    ] {
        assert_eq!(permission(written).to_string(), canonical);
        assert_eq!(permission(canonical), permission(written));
    }
}

#[test]
fn malformed_permissions_say_what_is_wrong() {
    for (written, reason) in [
        ("", "use conversation"),
        ("network", "net:ORIGIN"),
        ("read:", "nothing follows"),
        ("read:../up", "full path"),
        ("read:~//etc", "full path"),
        ("read:$TMP/x", "placeholders"),
        ("read:a\x1b[2Jb", "control character"),
        ("net:ftp://example.com", "http or https"),
        ("net:https://example.com/v1", "no path"),
        ("net:https://good.example@evil.example", "user name"),
        ("net:example.com:http", "port"),
        ("net:t.4..", "not a valid name"),
        ("net:ex*.com", "whole label"),
        ("env:A*B", "only end"),
        ("exec:git*", "one program"),
        ("run:'open", "quote"),
        ("urls:settings", "SOURCE#KEYS"),
    ] {
        let error = written.parse::<Permission>().unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains('\x1b'), "{written}: {error}");
    }
}

#[test]
fn sentences_say_when_access_is_full() {
    for (text, confinement, full) in [
        ("shell", Confinement::Offline, true),
        ("run:npx server", Confinement::Offline, true),
        ("servers:$AGENT/mcp.json#mcpServers", Confinement::Offline, true),
        ("exec:git", Confinement::Unavailable, true),
        ("exec:git", Confinement::Online, false),
        ("urls:env#SERVER_URL", Confinement::Unavailable, false),
    ] {
        assert_eq!(permission(text).sentence(confinement).starts_with("Full access"), full, "{text}");
    }
    let confinement = Confinement::of(true, &[permission("net:example.com")]);
    assert!(permission("exec:git").sentence(confinement).contains("the whole network"));
}
