//! A sign-in whose token must be renewed at every start.

use std::sync::atomic::{AtomicU64, Ordering};

use pi_tests::{Pi, Response, Server, World, json};

pub const AUTH: &str = "~/.pi/agent/auth.json";

/// The tokens are numbered: `access-1` comes with `refresh-1`.
pub struct SignIn {
    pub world: World,
    pub tokens: Server,
}

impl SignIn {
    pub fn new() -> Self {
        let issued = AtomicU64::new(0);
        let tokens = Server::start(move |_| {
            let number = issued.fetch_add(1, Ordering::SeqCst) + 1;
            let (access, refresh) = (format!("access-{number}"), format!("refresh-{number}"));
            // Within the margin at which a token is renewed.
            Response::json(json!({"access_token": access, "refresh_token": refresh, "expires_in": 280}))
        });
        let world = World::new();
        let flow = json!({"clientId": "ours", "tokenUrl": tokens.url()});
        world.write_json("~/.pi/agent/sign-in.json", json!({"providers": {"groq": flow}}));
        let login = json!({"type": "oauth", "access": "access-0", "refresh": "refresh-0", "expires": 1});
        world.write_json(AUTH, json!({"groq": login, "other": {"type": "api_key", "key": "k".repeat(6000)}}));
        Self { world, tokens }
    }

    /// Renews the token and prints it.
    pub const RENEW: [&str; 5] = ["auth", "print-bearer-token", "--provider", "groq", "--min-expiry=1s"];

    pub fn renew(&self) -> Pi {
        self.world.pi(Self::RENEW)
    }

    /// The number of the stored tokens. They must be a pair, and the other credential must be there.
    #[track_caller]
    pub fn stored(&self) -> usize {
        let file = self.world.read_json(AUTH);
        assert_eq!(file["other"]["key"], "k".repeat(6000));
        let number = file["groq"]["access"].as_str().unwrap().strip_prefix("access-").unwrap();
        assert_eq!(file["groq"]["refresh"], format!("refresh-{number}"));
        number.parse().unwrap()
    }
}
