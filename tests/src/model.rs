//! The scripted model server.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{ChatRequest, Reply, Response, Server};

/// An `openai-completions` server that plays a script.
///
/// When dropped, it fails the test if tool calls and results did not pair up in any request it recorded.
pub struct Model {
    server: Server,
}

impl Model {
    /// The provider's name in `models.json`.
    pub const PROVIDER: &str = "scripted";
    /// The default model. It takes images and costs $1 and $2 for a million input and output tokens.
    pub const ID: &str = "main";
    /// A second model, which reasons.
    pub const OTHER_ID: &str = "other";
    /// The API key that `pi` is given.
    pub const KEY: &str = "scripted-secret-key";

    /// Gives these replies in order, then status 400.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        Self::answering(move |_| {
            replies.lock().pop_front().unwrap_or_else(|| Reply::error(400, "The script has no reply left."))
        })
    }

    /// Works out each reply from its request, for requests whose order is not fixed.
    pub fn answering(answer: impl Fn(&ChatRequest) -> Reply + Send + Sync + 'static) -> Self {
        let server = Server::start(move |request| match request.path.as_str() {
            "/v1/chat/completions" => answer(&request.clone().into()).into(),
            _ => Response::status(404),
        });
        Self { server }
    }

    /// The underlying server.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The `baseUrl` of the provider.
    pub fn base_url(&self) -> String {
        format!("{}/v1", self.server.url())
    }

    /// The provider's entry in `models.json`.
    pub fn provider(&self) -> Value {
        let cost = json!({"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0});
        json!({
            "baseUrl": self.base_url(),
            "api": "openai-completions",
            "apiKey": Self::KEY,
            "models": [
                {"id": Self::ID, "input": ["text", "image"], "contextWindow": 128_000, "cost": cost},
                {"id": Self::OTHER_ID, "reasoning": true, "contextWindow": 128_000, "cost": cost},
            ],
        })
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<ChatRequest> {
        let requests = self.server.requests().into_iter();
        requests.filter(|request| request.path.ends_with("/chat/completions")).map(Into::into).collect()
    }

    /// The request at this index, waiting for it if need be.
    #[track_caller]
    pub fn request(&self, index: usize) -> ChatRequest {
        self.server.wait_for_requests(index + 1).swap_remove(index).into()
    }

    /// The newest request.
    #[track_caller]
    pub fn last(&self) -> ChatRequest {
        self.requests().pop().expect("the model got no request")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        for (index, request) in self.requests().iter().enumerate() {
            if let Err(fault) = request.check_pairing() {
                panic!("in request {index}, {fault}:\n{:#}", request.body()["messages"]);
            }
        }
    }
}
