//! Turns what a server said into a message for the user and a decision for the agent loop.
//!
//! Status and error code decide first. Wording decides only what they leave open.

use std::time::Duration;

use jiff::Timestamp;
use pi_protocol::Failure;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::http::{HttpError, describe};

const MAX_DETAIL_BYTES: usize = 1000;

const SPENT_ALLOWANCE: &[&str] = &[
    "insufficient_quota",
    "usage_limit",
    "usagelimiterror",
    "usage limit",
    "usage_not_included",
    "billing_",
    "out of budget",
    "available balance",
    "insufficient balance",
    "reached your monthly",
    "(1308)",
];
const BAD_CREDENTIALS: &[&str] = &[
    "authentication_error",
    "invalid_api_key",
    "api key not valid",
    "invalid api key",
    "incorrect api key",
    "token has expired",
    "token is expired",
    "expiredtoken",
    "unrecognizedclient",
    "security token",
];
const OVERFLOW: &[&str] = &[
    "context length",
    "context_length",
    "context window",
    "context_window",
    "context size",
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "input is too long",
    "input token count",
    "prompt token count",
    "context limit",
    "maximum prompt length",
    "maximum allowed input length",
    "range of input length",
    "reduce the length of the messages",
    "model_max_prompt_tokens_exceeded",
    "exceeded model token limit",
    "token limit exceeded",
    "too many tokens",
];
const TOO_MANY_BYTES: &[&str] = &["request_too_large", "decoded body exceeds"];
const PASSING: &[&str] = &["rate_limit", "rate limit", "throttling", "too many requests", "overloaded"];
/// Codes by which a server takes the blame, whatever its sentence calls invalid.
const SERVERS_FAULT: &[&str] = &[
    "(server_error)",
    "(api_error)",
    "(internalserverexception)",
    "(serviceunavailableexception)",
    "(modelstreamerrorexception)",
];
const LASTING: &[&str] = &[
    "data_residency",
    "invalid",
    "validation",
    "permission",
    "not_found",
    "content_filter",
    "policy",
    "refusal",
    "unsupported",
];

/// A failed request.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    pub failure: Failure,
    pub message: String,
}

impl Fault {
    pub fn retry(message: impl Into<String>) -> Self {
        Self { failure: Failure::Retry(None), message: message.into() }
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self { failure: Failure::Final, message: message.into() }
    }

    pub fn sign_in(message: impl Into<String>) -> Self {
        Self { failure: Failure::SignIn, message: message.into() }
    }

    /// A response whose status is not a success.
    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let parsed: Option<Value> = pi_protocol::json::from_slice(body).ok();
        let error = parsed.as_ref().map(innermost_error);
        let mut detail =
            error.and_then(explain).unwrap_or_else(|| String::from_utf8_lossy(body).trim().to_owned());
        if let Some(kind) = header("x-amzn-errortype").and_then(|kind| kind.split(':').next()) {
            detail = format!("{detail} ({kind})");
        }
        if let Some(location) = header("location").filter(|_| (300..400).contains(&status)) {
            detail = format!("The server redirects to {location}. If you trust it, set baseUrl to match.");
        }
        let failure = match (classify(Some(status), &detail), header("x-should-retry")) {
            (Failure::Retry(_), Some("false")) => Failure::Final,
            (Failure::Retry(_), _) | (Failure::Final, Some("true")) => {
                Failure::Retry(retry_after(headers).or_else(|| error.and_then(google_retry_delay)))
            }
            (failure, _) => failure,
        };
        let detail = if detail.is_empty() { "(no body)" } else { &detail };
        Self { failure, message: format!("{status} {detail}") }
    }

    /// An error that arrives inside a stream which began well.
    pub fn from_event(event: &Value) -> Self {
        let error = innermost_error(event);
        let status = ["code", "status", "status_code"].iter().find_map(|key| {
            u16::try_from(error[key].as_u64()?).ok().filter(|code| (400..600).contains(code))
        });
        let message = explain(error).unwrap_or_else(|| event.to_string());
        Self { failure: classify(status, &message), message }
    }

    /// Makes the message fit to show and to save: without `secrets`, and short.
    pub fn cleaned(mut self, secrets: &[String]) -> Self {
        for secret in secrets {
            self.message = self.message.replace(secret, "[hidden]");
        }
        if self.message.len() > MAX_DETAIL_BYTES {
            self.message.truncate(self.message.floor_char_boundary(MAX_DETAIL_BYTES));
            self.message.push('…');
        }
        self
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        // The rest of a URL may hold a key.
        let server = error.url().map_or("the provider".into(), |url| url.origin().ascii_serialization());
        let error = error.without_url();
        let cause = describe(&error);
        if error.is_timeout() && !error.is_connect() {
            Self::retry(format!("Timed out: {server} was silent for longer than httpIdleTimeoutMs."))
        } else if error.is_builder() {
            Self::fatal(format!("Could not build the request to {server}: {cause}"))
        } else if cause.contains("invalid peer certificate") {
            Self::fatal(format!("Could not trust {server}: {cause}. NODE_EXTRA_CA_CERTS adds an authority."))
        } else {
            Self::retry(format!("The connection to {server} failed: {cause}"))
        }
    }
}

impl From<HttpError> for Fault {
    fn from(error: HttpError) -> Self {
        Self::fatal(error.to_string())
    }
}

fn innermost_error(body: &Value) -> &Value {
    match body {
        Value::Array(items) if !items.is_empty() => innermost_error(&items[0]),
        _ if body["error"].is_object() => innermost_error(&body["error"]),
        _ => body,
    }
}

/// The server's sentence, then its code in brackets.
fn explain(error: &Value) -> Option<String> {
    if let Some(problems) =
        invalid_fields(&error["detail"]).or_else(|| invalid_fields(&error["message"]["detail"]))
    {
        return Some(problems);
    }
    let sentence = ["message", "Message", "error_description", "detail", "error"]
        .iter()
        .find_map(|key| error[key].as_str())
        .or(error.as_str())?;
    let mut text = sentence.trim().to_owned();
    // OpenRouter keeps the upstream's own words here.
    if let Some(upstream) = error["metadata"]["raw"].as_str() {
        text = format!("{text}: {upstream}");
    }
    let mut codes = ["code", "status", "type", "error"].iter().filter_map(|key| error[key].as_str());
    if let Some(code) = codes.find(|code| !code.is_empty() && *code != "error" && *code != sentence) {
        text = format!("{text} ({code})");
    }
    Some(text)
}

/// Mistral's list of refused fields. Each quotes its input, which must not decide how the error is sorted.
fn invalid_fields(detail: &Value) -> Option<String> {
    let described = detail.as_array()?.iter().filter_map(|problem| {
        let steps = problem["loc"].as_array()?.iter();
        let path =
            Vec::from_iter(steps.map(|step| step.as_str().map_or_else(|| step.to_string(), Into::into)));
        Some(format!("{}: {}", path.join("."), problem["msg"].as_str()?))
    });
    Some(Vec::from_iter(described).join("; ")).filter(|text| !text.is_empty())
}

/// Sorts a provider's error by its HTTP status, if it had one, and its text.
/// [`Failure::Image`] holds only if the request had an image.
pub fn classify(status: Option<u16>, detail: &str) -> Failure {
    let detail = detail.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| detail.contains(phrase));
    match status {
        Some(401) => Failure::SignIn,
        Some(402 | 404 | 501) => Failure::Final,
        Some(408 | 502..) => Failure::Retry(None),
        Some(429) | None if says(SPENT_ALLOWANCE) => Failure::Final,
        Some(429) => Failure::Retry(None),
        None if says(PASSING) => Failure::Retry(None),
        _ if says(BAD_CREDENTIALS) => Failure::SignIn,
        Some(403) => Failure::Final,
        _ if says(OVERFLOW) => Failure::Overflow,
        None | Some(424) if says(SERVERS_FAULT) => Failure::Retry(None),
        Some(413) => Failure::Image,
        _ if says(TOO_MANY_BYTES) || says(&["image"]) => Failure::Image,
        Some(409 | 500) => Failure::Retry(None),
        None if !says(LASTING) => Failure::Retry(None),
        _ => Failure::Final,
    }
}

/// Sorts an error that is known only by its message, as an extension's provider reports it. One that says
/// nothing of its kind is final: it may be the extension's own fault.
pub fn sort_failure(message: &str) -> Failure {
    let status = message.split([' ', ':']).next().and_then(|word| word.parse().ok());
    let passes = PASSING.iter().any(|phrase| message.to_lowercase().contains(phrase));
    match classify(status.or((!passes).then_some(400)), message) {
        Failure::Image => without_images(message),
        failure => failure,
    }
}

/// What a guessed `Failure::Image` means for a request that held no image.
pub(crate) fn without_images(message: &str) -> Failure {
    if message.starts_with("413") || TOO_MANY_BYTES.iter().any(|phrase| message.contains(phrase)) {
        Failure::Overflow
    } else if message.starts_with("500") {
        Failure::Retry(None)
    } else {
        Failure::Final
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    if let Some(milliseconds) = header("retry-after-ms").and_then(seconds) {
        return Some(milliseconds / 1000);
    }
    let value = header("retry-after")?;
    seconds(value).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    })
}

fn google_retry_delay(error: &Value) -> Option<Duration> {
    error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const RETRY: Failure = Failure::Retry(None);

    fn sorted(status: u16, body: Value) -> Failure {
        Fault::from_response(status, &HeaderMap::new(), body.to_string().as_bytes()).failure
    }

    fn error(code: &str, message: &str) -> Value {
        json!({"error": {"code": code, "message": message}})
    }

    #[test]
    fn status_and_code_decide_before_wording() {
        assert_eq!(sorted(400, error("bad", "at most 500 entries, or it is overloaded")), Failure::Final);
        assert_eq!(sorted(429, error("insufficient_quota", "Check your plan")), Failure::Final);
        assert_eq!(sorted(429, error("throttled", "Too many tokens, please wait")), RETRY);
        assert_eq!(sorted(503, error("busy", "context window service is down")), RETRY);
        assert_eq!(sorted(401, error("x", "no")), Failure::SignIn);
    }

    #[test]
    fn wording_sorts_a_bad_request() {
        assert_eq!(
            sorted(400, error("x", "This model's maximum context length is 8 tokens")),
            Failure::Overflow
        );
        for wording in [
            "prompt is too long: 9 tokens > 8 maximum",
            "input length and `max_tokens` exceed context limit",
            "Input is too long for requested model",
            "Your input exceeds the context window of this model",
            "The input token count (9) exceeds the maximum number of tokens allowed (8)",
            "This model's maximum prompt length is 8",
            "Please reduce the length of the messages or completion",
            "prompt token count of 9 exceeds the limit of 8",
            "the request exceeds the available context size",
            "Your request exceeded model token limit: 8",
            "Range of input length should be [1, 8]",
        ] {
            assert_eq!(sorted(400, error("x", wording)), Failure::Overflow, "{wording}");
        }
        assert_eq!(sorted(400, error("x", "Could not process image")), Failure::Image);
        assert_eq!(sorted(400, json!([error("x", "API key not valid.")])), Failure::SignIn);
    }

    #[test]
    fn an_error_in_the_stream_is_retried_unless_it_will_last() {
        let event = |kind: &str| Fault::from_event(&json!({"error": {"type": kind, "message": "m"}})).failure;
        assert_eq!(event("overloaded_error"), RETRY);
        assert_eq!(event("api_error"), RETRY);
        assert_eq!(event("invalid_request_error"), Failure::Final);
        assert_eq!(event("context_length_exceeded"), Failure::Overflow);
        assert_eq!(event("data_residency_mismatch"), Failure::Final);
    }

    #[test]
    fn a_fault_that_the_server_owns_is_retried_whatever_its_wording() {
        for code in ["modelStreamErrorException", "internalServerException", "server_error", "api_error"] {
            assert_eq!(Fault::from_event(&error(code, "The model wrote an invalid call")).failure, RETRY);
        }
        assert_eq!(sorted(424, error("ModelStreamErrorException", "m")), RETRY);
        assert_eq!(sorted(424, error("ModelErrorException", "m")), Failure::Final);
    }

    #[test]
    fn refused_fields_are_named_without_the_input_that_they_quote() {
        let problem =
            json!({"loc": ["body", "messages", 0], "msg": "Not allowed", "input": "the context window"});
        for body in [json!({"detail": [problem]}), json!({"message": {"detail": [problem]}})] {
            let fault = Fault::from_response(422, &HeaderMap::new(), body.to_string().as_bytes());
            assert_eq!(fault, Fault::fatal("422 body.messages.0: Not allowed"));
        }
    }

    #[test]
    fn a_wait_is_read_from_seconds_a_date_or_googles_details() {
        let waited = |value: &str| {
            let headers = HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, value.parse().unwrap())]);
            retry_after(&headers)
        };
        assert_eq!(waited("4"), Some(Duration::from_secs(4)));
        assert_eq!(waited("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(waited("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > Duration::from_secs(3600));
        assert_eq!(waited("-1"), None);
        let google = json!({"error": {"message": "Quota", "details": [{"retryDelay": "12s"}]}});
        assert_eq!(sorted(429, google), Failure::Retry(Some(Duration::from_secs(12))));
    }

    #[test]
    fn a_secret_is_hidden_even_where_the_message_is_cut() {
        let secret = "sk-0123456789".to_owned();
        let fault =
            Fault::fatal(format!("{}{secret}{}", "x".repeat(995), "日".repeat(50))).cleaned(&[secret]);
        assert!(!fault.message.contains("sk-"));
        assert!(fault.message.len() <= 1024);
    }
}
