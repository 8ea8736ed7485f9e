//! `/extensions`: what each one may do and has cost, with restart and revoke.

use pi_protocol::client::ExtensionStatus;

use crate::app::App;
use crate::panels::{Picker, Row};

fn facts(status: &ExtensionStatus) -> String {
    let granted = if status.grants.is_empty() { "nothing".into() } else { status.grants.join(", ") };
    let refusals = status.refusals.iter().map(|refusal| format!("\nRefused: {refusal}"));
    format!("From: {}\nGranted: {granted}{}", status.source, refusals.collect::<String>())
}

impl App {
    pub(super) fn open_extensions(&mut self, _: &str) {
        let statuses = self.client.extensions();
        let row = |status: &ExtensionStatus| {
            let cost = format!(
                "{} ms · {:.1} MiB",
                status.busy.as_millis(),
                status.memory_bytes as f64 / f64::from(1 << 20)
            );
            Row { help: facts(status), ..Row::new(&status.name, &status.state) }.noted(cost)
        };
        let mut picker = Picker::new("Extensions", statuses.iter().map(row).collect());
        picker.confirm_hint = Some("restarts or revokes");
        picker.when_empty = "None is loaded. Add one with `pi install`, or try one with `pi -e`.".into();
        self.pick(picker, move |app, row| app.manage_extension(&statuses[row]));
    }

    fn manage_extension(&mut self, status: &ExtensionStatus) {
        let revocations =
            status.grants.iter().map(|permission| (format!("Revoke {permission}"), Some(permission.clone())));
        let options = [("Restart".into(), None)].into_iter().chain(revocations).collect();
        let name = status.name.clone();
        self.choose(
            format!("{name}\nState: {}\n{}", status.state, facts(status)),
            options,
            move |app, revoked| {
                let name = name.clone();
                app.request(
                    |client| async move {
                        match revoked {
                            Some(permission) => client
                                .revoke(&name, &permission)
                                .await
                                .map(|()| format!("Revoked {permission} from {name}.")),
                            None => {
                                client.restart_extension(&name).await.map(|()| format!("Restarted {name}."))
                            }
                        }
                    },
                    App::inform,
                );
            },
        );
    }
}
