//! The services that report usage, and the user's accounts with them.

mod claude;
mod codex;
mod endpoint;
mod google;
mod kiro;
mod opencode;
mod zai;

use pi_sdk::model::Login;
use pi_sdk::prelude::*;

pub use endpoint::RateLimited;

use crate::usage::Usage;

const TIMEOUT: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, PartialEq)]
enum Api {
    Claude,
    Codex,
    Zai,
    Gemini,
    Antigravity,
    OpenCode,
    Kiro,
}

struct Service {
    api: Api,
    /// pi's id for the provider. A final `*` covers a prefix.
    provider: &'static str,
    name: &'static str,
    /// A `*` in the host stands for the region.
    url: &'static str,
    /// The variable that replaces `url`.
    variable: &'static str,
}

const GOOGLE: &str = "https://cloudcode-pa.googleapis.com/v1internal:retrieveUserQuota";

static SERVICES: [Service; 7] = [
    Service {
        api: Api::Claude,
        provider: "anthropic",
        name: "Claude",
        url: "https://api.anthropic.com/api/oauth/usage",
        variable: "PI_CLAUDE_USAGE_ENDPOINT",
    },
    Service {
        api: Api::Codex,
        provider: "openai-codex*",
        name: "Codex",
        url: "https://chatgpt.com/backend-api/wham/usage",
        variable: "PI_CODEX_USAGE_ENDPOINT",
    },
    Service {
        api: Api::Zai,
        provider: "zai",
        name: "Z.AI",
        url: "https://api.z.ai/api/monitor/usage/quota/limit",
        variable: "PI_ZAI_USAGE_ENDPOINT",
    },
    Service {
        api: Api::Gemini,
        provider: "google-gemini-cli",
        name: "Gemini",
        url: GOOGLE,
        variable: "PI_GEMINI_USAGE_ENDPOINT",
    },
    Service {
        api: Api::Antigravity,
        provider: "google-antigravity",
        name: "Antigravity",
        url: GOOGLE,
        variable: "PI_ANTIGRAVITY_USAGE_ENDPOINT",
    },
    Service {
        api: Api::OpenCode,
        provider: "opencode-go",
        name: "OpenCode Go",
        url: "https://opencode.ai/workspace",
        variable: "PI_OPENCODE_GO_USAGE_ENDPOINT",
    },
    Service {
        api: Api::Kiro,
        provider: "kiro",
        name: "Kiro",
        url: "https://q.*.amazonaws.com/",
        variable: "PI_KIRO_USAGE_ENDPOINT",
    },
];

pub fn require_permissions(pi: &mut Extension) {
    for Service { api, provider, name, url, variable } in &SERVICES {
        if *api != Api::OpenCode {
            pi.require(&format!("credential:{provider}"), &format!("To have pi sign requests to {name}"));
        }
        if *api != Api::Antigravity {
            pi.require(&format!("net:{}", endpoint::origin(url)), &format!("To ask {name} for your usage"));
        }
        pi.require(&format!("env:{variable}"), &format!("To see if you have replaced the address of {name}"));
        pi.require(&format!("urls:env#{variable}"), "To reach that address");
    }
    pi.require(&format!("env:{}", google::PROJECT), "To name your Google project");
    pi.require("env:OPENCODE_GO_*", "To read your OpenCode workspace and cookie");
    pi.require(&format!("read:{}", opencode::FILE), "To read them from OpenCode's file");
}

/// A login whose usage can be asked for.
#[derive(Clone)]
pub struct Account {
    service: &'static Service,
    pub login: Login,
}

impl Service {
    fn covers(&self, login: &Login) -> bool {
        let provider = login.provider.as_str();
        match self.api {
            // An API key has no subscription.
            Api::Claude => provider == self.provider && login.kind == "oauth",
            Api::Codex => provider == "openai-codex" || provider.starts_with("openai-codex-"),
            _ => provider == self.provider,
        }
    }
}

pub fn accounts() -> Vec<Account> {
    let mut logins = model::logins();
    logins.extend(opencode::login());
    let of_service = |service: &'static Service| {
        let covered = logins.iter().filter(move |login| service.covers(login));
        covered.map(move |login| Account { service, login: login.clone() })
    };
    SERVICES.iter().flat_map(of_service).collect()
}

impl Account {
    pub fn provider(&self) -> &str {
        &self.login.provider
    }

    /// The service's name, and which login it is where there may be several.
    pub fn name(&self) -> String {
        match self.provider().strip_prefix("openai-codex-") {
            Some(suffix) => format!("{} {suffix}", self.service.name),
            None => self.service.name.to_owned(),
        }
    }

    pub async fn fetch(&self) -> Result<Usage> {
        let usage = async {
            match self.service.api {
                Api::Claude => claude::fetch(self).await,
                Api::Codex => codex::fetch(self).await,
                Api::Zai => zai::fetch(self).await,
                Api::Gemini | Api::Antigravity => google::fetch(self).await,
                Api::OpenCode => opencode::fetch(self).await,
                Api::Kiro => kiro::fetch(self).await,
            }
        };
        let usage = time::timeout(TIMEOUT, usage).await??;
        ensure!(!usage.limits.is_empty(), "the reply names no limit");
        Ok(usage)
    }
}
