//! Order, combining, permissions and failures, with extensions that are plain closures.

mod events;
mod fake;
mod guards;
mod hooks;
mod permissions;

use std::{collections::VecDeque, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_config::{Folders, Settings};
use pi_install::{Code, Extension as Source};
use pi_policy::{Places, Subject};
use pi_protocol::{
    SourceInfo,
    client::Result,
    extension::Call,
    ui::{Answer, Dialog, Mode, Ui},
};
use pi_providers::Registry;
use tempfile::TempDir;

use self::fake::Fake;
use super::{
    Extensions, GrantStore, Options,
    clearance::{Clearance, Terms},
    member::Member,
};

/// A user who gives prepared answers, and then cancels.
#[derive(Default)]
struct User {
    answers: Mutex<VecDeque<&'static str>>,
    asked: Mutex<Vec<String>>,
}

#[async_trait]
impl Ui for User {
    async fn ask(&self, dialog: Dialog) -> Option<Answer> {
        self.asked.lock().push(dialog.title);
        tokio::task::yield_now().await;
        self.answers.lock().pop_front().map(|answer| Answer::Text(answer.into()))
    }
}

struct Rig {
    extensions: Arc<Extensions>,
    settings: Settings,
    user: Arc<User>,
    _folder: TempDir,
}

impl Rig {
    fn new(options: Options) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [home, agent, cache, cwd] = ["home", "agent", "cache", "work"].map(|name| root.join(name));
        [&agent, &cwd].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        let (registry, _) = Registry::open(&agent, pi_providers::Options::default());
        let settings = Settings::load(&Folders { home, agent, cache, cwd }, Some(true), &mut Vec::new());
        let extensions = Extensions::new(options, registry);
        extensions.stage.load_with(&settings);
        Self { extensions, settings, user: Arc::default(), _folder: folder }
    }

    /// A run in print mode where each of `fakes` has what it requires.
    async fn with(fakes: &[&Arc<Fake>]) -> Self {
        let rig = Self::new(Options { grant: true, ..Options::default() });
        rig.start(fakes).await.unwrap();
        rig
    }

    /// A terminal with nothing granted.
    fn terminal(answers: &[&'static str]) -> Self {
        let rig = Self::new(Options { mode: Mode::Tui, ..Options::default() });
        rig.user.answers.lock().extend(answers);
        rig
    }

    async fn start(&self, fakes: &[&Arc<Fake>]) -> Result<()> {
        self.extensions.enrol(fakes.iter().map(|fake| self.member(fake)).collect()).await;
        self.extensions.start(self.user.clone()).await
    }

    fn member(&self, fake: &Arc<Fake>) -> Arc<Member> {
        let Folders { home, agent, cache, cwd } = self.settings.folders();
        let terms = Terms {
            subject: Subject::tried(fake.name, fake.name),
            places: Places::new(home, agent, cwd, cache).into(),
            requests: fake.requests.clone(),
            is_script: fake.is_script,
            own: Vec::new(),
        };
        let stage = &self.extensions.stage;
        let clearance = Clearance::new(terms, self.store().read().unwrap().of(fake.name), stage.clone());
        let source = self.source(fake.name);
        let member =
            Arc::new(Member::new(&source, clearance.into(), None, false, fake.offers.clone(), stage.clone()));
        member.set_guest(fake.clone());
        member
    }

    /// A source whose file doesn't exist.
    fn source(&self, name: &str) -> Source {
        let path = self.cwd().join(name);
        let source_info = SourceInfo { path: name.into(), ..SourceInfo::default() };
        Source {
            name: name.into(),
            code: Code::Component(path),
            identity: name.into(),
            package: None,
            source_info,
        }
    }

    fn store(&self) -> GrantStore {
        GrantStore::new(&self.settings.folders().agent)
    }

    fn cwd(&self) -> PathBuf {
        self.settings.folders().cwd.clone()
    }

    fn call(&self) -> Call {
        Call::new(self.cwd())
    }

    /// What the user has been told.
    fn told(&self) -> Vec<String> {
        self.extensions.stage.held_messages()
    }
}
