//! Signing in and out, and the first run.

use pi_protocol::auth::{Account, LoginMethod, LoginNews};
use serde_json::Value;

use crate::app::App;
use crate::panels::{Picker, Row};
use crate::transcript::Content;

/// The bundled package that talks to a llama.cpp server.
const LOCAL_SERVER_PACKAGE: &str = "builtin:llama-cpp";

fn method_name(method: LoginMethod) -> &'static str {
    match method {
        LoginMethod::ApiKey => "API key",
        LoginMethod::Oauth => "Subscription or account",
    }
}

/// The address of a local model server that the user has configured.
fn local_server(settings: &Value) -> Option<String> {
    let configured = ["/llamaSettings/servers/0/url", "/llamaServerUrl"]
        .iter()
        .find_map(|pointer| settings.pointer(pointer)?.as_str());
    std::env::var("LLAMA_SERVER_URL")
        .ok()
        .filter(|address| !address.is_empty())
        .or(configured.map(String::from))
}

impl App {
    pub(in crate::app) fn first_run(&mut self) {
        self.inform("No model is ready yet. Choose a provider to sign in to. An API key in the environment or a server in models.json works too.");
        // Someone who has begun to type is not interrupted.
        if self.editor.text().is_empty() && self.panels.is_empty() {
            self.login("");
        }
    }

    pub(super) fn login(&mut self, provider: &str) {
        let accounts = self.client.accounts();
        if let Some(account) = accounts.iter().find(|account| account.provider == provider) {
            return self.choose_method(account.clone());
        }
        let row = |account: &Account| {
            let methods: Vec<_> =
                account.methods.iter().map(|method| method_name(*method).to_lowercase()).collect();
            Row::new(&account.name, &account.provider).ticked(account.ready).noted(methods.join(", "))
        };
        let server = local_server(&self.client.settings()).filter(|_| self.footer.state.model.is_none());
        let offset = usize::from(server.is_some());
        let local = server.map(|address| Row::new("Your llama.cpp server", address).ticked(false));
        let picker = Picker::new("Sign in", local.into_iter().chain(accounts.iter().map(row)).collect());
        self.pick(picker.with_query(provider), move |app, row| match row.checked_sub(offset) {
            Some(row) => app.choose_method(accounts[row].clone()),
            None => app.use_local_server(),
        });
    }

    fn use_local_server(&mut self) {
        // The merged settings may hold a project's packages, which must not become the user's.
        let user =
            pi_files::read_json::<Value>(&self.client.agent_dir().join("settings.json")).ok().flatten();
        let mut packages =
            user.and_then(|user| user.get("packages")?.as_array().cloned()).unwrap_or_default();
        packages.retain(|package| package != LOCAL_SERVER_PACKAGE);
        packages.push(LOCAL_SERVER_PACKAGE.into());
        if self.save_setting(&["packages"], packages.into()) {
            self.request(
                |client| async move {
                    client.reload().await?;
                    client.refresh_models().await;
                    Ok(())
                },
                |app, ()| app.select_first_model(),
            );
        }
    }

    fn choose_method(&mut self, account: Account) {
        if let [only] = account.methods[..] {
            return self.sign_in(account, only);
        }
        let options = account.methods.iter().map(|method| (method_name(*method).into(), *method)).collect();
        self.choose(format!("Sign in to {}", account.name), options, move |app, method| {
            app.sign_in(account.clone(), method)
        });
    }

    fn sign_in(&mut self, Account { provider, name, .. }: Account, method: LoginMethod) {
        let bridge = self.bridge.clone();
        self.run_job(
            "Signing in",
            |client| async move { client.login(&provider, method, bridge).await },
            move |app, ()| {
                app.inform(format!("Signed in to {name}. /model lists its models."));
                app.send_initial_prompts();
            },
        );
    }

    pub(in crate::app) fn on_login_news(&mut self, news: LoginNews) {
        let (advice, address) = match news {
            LoginNews::Progress { message } => return self.inform(message),
            LoginNews::AuthUrl { url, instructions } => {
                (instructions.unwrap_or("Sign in on this page:".into()), url)
            }
            LoginNews::DeviceCode { user_code, verification_uri } => {
                (format!("Enter the code {user_code} on this page:"), verification_uri)
            }
        };
        let note = if self.open_in_browser(&address) { "" } else { " (The address is on your clipboard.)" };
        self.inform(advice + note);
        self.transcript.push(Content::Link(address));
    }

    pub(super) fn logout(&mut self, _: &str) {
        let mut accounts = self.client.accounts();
        accounts.retain(|account| account.stored.is_some());
        let row = |account: &Account| {
            Row::new(&account.name, &account.provider).noted(account.stored.map_or("", method_name))
        };
        let mut picker = Picker::new("Sign out", accounts.iter().map(row).collect());
        picker.when_empty =
            "No credential is saved. Keys in the environment and in models.json are not managed here.".into();
        self.pick(picker, move |app, row| {
            let Account { provider, name, .. } = accounts[row].clone();
            app.request(
                |client| async move { client.logout(&provider).await },
                move |app, ()| app.inform(format!("Signed out of {name}.")),
            );
        });
    }
}
