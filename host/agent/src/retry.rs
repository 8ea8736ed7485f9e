//! When to send a failed request again.

use std::time::Duration;

use pi_protocol::{Failure, Reply, RetryNotice};

/// Exponential back-off that never undercuts the server's `Retry-After`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RetryPolicy {
    /// How many times to ask again. Zero turns retries off.
    pub max_retries: u32,
    /// The first delay. Each later one is twice the one before.
    pub base_delay: Duration,
    /// The longest delay that doubling reaches.
    pub max_delay: Duration,
    /// The longest wait that a server may ask for; past it the request fails. `None` is no limit.
    pub max_server_delay: Option<Duration>,
}

impl RetryPolicy {
    /// Makes the failure final, saying when to come back, if the server asks for too long a wait.
    pub fn refuse_long_wait(&self, reply: Reply) -> Reply {
        match (reply.failure, self.max_server_delay) {
            (Some(Failure::Retry(Some(wait))), Some(limit)) if wait > limit => {
                let cause = reply.message.error_message.as_deref().unwrap_or_default();
                let why = format!(
                    "{cause}\nThe server asks for a wait of {} s, more than retry.provider.maxRetryDelayMs allows. Try again then.",
                    wait.as_secs_f64().ceil()
                );
                Reply::failed(reply.message, Failure::Final, why)
            }
            _ => reply,
        }
    }

    /// The next retry after `done` of them, if the failure deserves one.
    pub fn next(&self, done: u32, failure: Option<Failure>, error: Option<&str>) -> Option<RetryNotice> {
        let Some(Failure::Retry(server_delay)) = failure.filter(|_| done < self.max_retries) else {
            return None;
        };
        let back_off = self.base_delay.saturating_mul(2u32.saturating_pow(done)).min(self.max_delay);
        Some(RetryNotice {
            attempt: done + 1,
            max_attempts: self.max_retries,
            delay_ms: back_off.max(server_delay.unwrap_or_default()).as_millis() as u64,
            error_message: error.unwrap_or_default().into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: RetryPolicy = RetryPolicy {
        max_retries: 4,
        base_delay: Duration::from_secs(2),
        max_delay: Duration::from_secs(10),
        max_server_delay: Some(Duration::from_secs(60)),
    };

    fn delays(failure: Failure) -> Vec<u64> {
        (0..9).filter_map(|done| POLICY.next(done, Some(failure), None)).map(|retry| retry.delay_ms).collect()
    }

    #[test]
    fn delays_double_up_to_the_cap_and_never_undercut_the_server() {
        assert_eq!(delays(Failure::Retry(None)), [2000, 4000, 8000, 10_000]);
        assert_eq!(delays(Failure::Retry(Some(Duration::from_secs(5)))), [5000, 5000, 8000, 10_000]);
        assert!(delays(Failure::Final).is_empty());
    }

    #[test]
    fn a_wait_past_the_limit_is_final_and_says_when_to_return() {
        let failure = Failure::Retry(Some(Duration::from_secs(600)));
        let reply = POLICY.refuse_long_wait(Reply::failed(Default::default(), failure, "429"));
        assert_eq!(reply.failure, Some(Failure::Final));
        assert!(reply.message.error_message.unwrap().contains("600 s"));
    }
}
