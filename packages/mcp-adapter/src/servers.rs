//! The configured servers, and when each is started and stopped.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::SystemTime;

use pi_sdk::futures::{future::join_all, lock::Mutex};
use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

use crate::catalogue::Catalogue;
use crate::connection::{Connection, SessionEnded};
use crate::files::{self, Listed};
use crate::login::SignInNeeded;
use crate::status::{self, State};

/// How long a search passes over a server that failed to start.
const BACK_OFF: Duration = Duration::from_secs(60);
const HEALTH_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Pool {
    pub servers: Vec<Rc<Server>>,
    pub problems: Vec<String>,
}

impl Pool {
    /// Reads the files afresh. A server whose entry is unchanged keeps running.
    pub fn load() -> Self {
        let ((listed, problems), known) = (files::read(), Self::current().servers);
        let server = |listed| match known.iter().find(|server| server.listed == listed) {
            Some(server) => server.clone(),
            None => Rc::new(Server::new(listed)),
        };
        let pool = Self { servers: listed.into_iter().map(server).collect(), problems };
        with_state(|current: &mut Self| current.clone_from(&pool));
        pool
    }

    /// As it was last read.
    pub fn current() -> Self {
        with_state(|pool: &mut Self| pool.clone())
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Rc<Server>> {
        self.servers.iter().filter(|server| !server.listed.definition.is_disabled())
    }

    /// A server, even a disabled one.
    pub fn named(&self, name: &str) -> Result<&Rc<Server>> {
        let exact = self.servers.iter().find(|server| server.name() == name);
        let alike = || self.servers.iter().find(|it| it.name().replace('-', "_") == name.replace('-', "_"));
        exact.or_else(alike).with_context(|| {
            let names: Vec<_> = self.servers.iter().map(|server| server.name()).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            let lead = format!("There is no MCP server named {name}. Configured: {known}.");
            [&[lead], &*self.problems].concat().join("\n")
        })
    }

    /// The server of that name, or every enabled one.
    pub fn chosen(&self, name: Option<&str>) -> Result<Vec<Rc<Server>>> {
        let Some(name) = name else { return Ok(self.enabled().cloned().collect()) };
        let server = self.named(name)?;
        server.ensure_enabled()?;
        Ok(vec![server.clone()])
    }

    /// Connects in the background to those that start with pi, and to those whose direct tools are unknown.
    pub fn start_eager_servers(&self) {
        for server in self.enabled().cloned() {
            let definition = &server.listed.definition;
            if definition.lifecycle.starts_with_pi()
                || definition.has_direct_tools() && server.catalogue().is_none()
            {
                task::spawn(async move {
                    server.connect().await.inspect_err(|error| ui::warn(format!("{error:#}"))).ok();
                    Ok(())
                });
            }
        }
    }
}

/// Learns what these servers offer, where that isn't cached, and returns the failures.
pub async fn discover(servers: &[Rc<Server>]) -> Vec<String> {
    let learn = async |server: &Rc<Server>| {
        if server.catalogue().is_some() {
            return None;
        }
        match server.failure().filter(|it| time::since(it.at) < BACK_OFF && !it.needs_sign_in) {
            Some(failure) => Some(failure.message),
            None => server.connect().await.err().map(|error| format!("{error:#}")),
        }
    };
    join_all(servers.iter().map(learn)).await.into_iter().flatten().collect()
}

#[derive(Clone)]
struct Failure {
    at: SystemTime,
    message: String,
    needs_sign_in: bool,
}

pub struct Server {
    pub listed: Listed,
    /// Held while connecting, so that overlapping calls start one process.
    connecting: Mutex<()>,
    connection: RefCell<Option<Rc<Connection>>>,
    catalogue: RefCell<Option<Rc<Catalogue>>>,
    failure: RefCell<Option<Failure>>,
    last_used: Cell<SystemTime>,
}

impl Server {
    fn new(listed: Listed) -> Self {
        Self {
            listed,
            connecting: Mutex::new(()),
            connection: RefCell::default(),
            catalogue: RefCell::default(),
            failure: RefCell::default(),
            last_used: Cell::new(time::now()),
        }
    }

    pub fn name(&self) -> &str {
        &self.listed.name
    }

    pub fn catalogue(&self) -> Option<Rc<Catalogue>> {
        let mut known = self.catalogue.borrow_mut();
        if known.is_none() {
            *known = Catalogue::cached(&self.listed).map(Rc::new);
        }
        known.clone()
    }

    /// Its state, with the reason if that is a failure.
    pub fn state(&self) -> (State, Option<String>) {
        match (self.failure(), &*self.connection.borrow()) {
            _ if self.listed.definition.is_disabled() => (State::Disabled, None),
            (Some(failure), _) if failure.needs_sign_in => (State::NeedsAuth, Some(failure.message)),
            (Some(failure), _) => (State::Failed, Some(failure.message)),
            (_, Some(it)) if it.inbox.is_closed() => (State::Failed, Some(it.inbox.ending().to_string())),
            (_, Some(_)) => (State::Connected, None),
            (_, None) => (State::Idle, None),
        }
    }

    fn failure(&self) -> Option<Failure> {
        self.failure.borrow().clone()
    }

    fn ensure_enabled(&self) -> Result<()> {
        let name = self.name();
        ensure!(
            !self.listed.definition.is_disabled(),
            "The MCP server {name} is disabled. Run /mcp enable {name}."
        );
        Ok(())
    }

    /// The live connection, or a new one.
    pub async fn connect(self: &Rc<Self>) -> Result<Rc<Connection>> {
        self.ensure_enabled()?;
        let _turn = self.connecting.lock().await;
        self.last_used.set(time::now());
        if let Some(live) = self.connection.borrow().clone().filter(|it| !it.inbox.is_closed()) {
            return Ok(live);
        }
        let opened = async {
            let connection = Rc::new(Connection::open(&self.listed).await?);
            self.learn(&connection).await?;
            Ok::<_, pi_sdk::Error>(connection)
        };
        let outcome =
            opened.await.with_context(|| format!("Can't connect to the MCP server {}", self.name()));
        self.connection.replace(outcome.as_ref().ok().cloned());
        self.failure.replace(outcome.as_ref().err().map(|error| Failure {
            at: time::now(),
            message: format!("{error:#}"),
            needs_sign_in: error.is::<SignInNeeded>(),
        }));
        if let Ok(connection) = &outcome {
            task::spawn(tend(Rc::downgrade(self), Rc::downgrade(connection)));
        }
        status::show();
        outcome
    }

    pub async fn reconnect(self: &Rc<Self>) -> Result<()> {
        self.disconnect();
        self.connect().await.map(drop)
    }

    /// Requests that are under way finish first.
    pub fn disconnect(&self) {
        self.connection.take();
        self.failure.take();
        status::show();
    }

    async fn learn(&self, connection: &Connection) -> Result<()> {
        connection.inbox.lists_changed.set(false);
        let fetched = Catalogue::fetch(connection).await?;
        if self.catalogue().as_deref() != Some(&fetched) {
            fetched.save(&self.listed);
            self.catalogue.replace(Some(Rc::new(fetched)));
            crate::direct::offer_tools(&Pool::current());
        }
        Ok(())
    }

    /// A request is repeated only if the server had forgotten the session, since then it did nothing.
    pub async fn request<T: DeserializeOwned>(self: &Rc<Self>, method: &str, params: Value) -> Result<T> {
        let mut connection = self.connect().await?;
        let mut answer = connection.request(method, params.clone()).await;
        if answer.as_ref().is_err_and(|error| error.is::<SessionEnded>()) {
            connection = self.connect().await?;
            answer = connection.request(method, params).await;
        }
        if connection.inbox.lists_changed.get()
            && let Err(error) = self.learn(&connection).await
        {
            env::log(env::Level::Warning, format!("The new tools of {} are unknown: {error:#}", self.name()));
        }
        self.last_used.set(time::now());
        answer.with_context(|| format!("The MCP server {} failed", self.name()))
    }
}

/// Stops an idle server, or restarts one that is kept alive. It ends with the connection that it tends.
async fn tend(server: Weak<Server>, connection: Weak<Connection>) -> Result<()> {
    let Some(definition) = server.upgrade().map(|it| it.listed.definition.clone()) else { return Ok(()) };
    let restarts = definition.lifecycle.restarts() && !env::info().offline;
    let Some(period) = definition.idle_limit().or(restarts.then_some(HEALTH_INTERVAL)) else { return Ok(()) };
    let mut wait = period;
    loop {
        time::sleep(wait).await;
        let (Some(server), Some(live)) = (server.upgrade(), connection.upgrade()) else { return Ok(()) };
        // The server and this task hold it once each. Any other holder is a request.
        let is_busy = Rc::strong_count(&live) > 2;
        wait = if restarts || is_busy {
            period
        } else {
            period.saturating_sub(time::since(server.last_used.get()))
        };
        if restarts && live.inbox.is_closed() {
            // A failure shows in `/mcp`, and the next call tries again.
            drop(server.connect().await);
            return Ok(());
        }
        if wait.is_zero() {
            server.disconnect();
            return Ok(());
        }
    }
}
