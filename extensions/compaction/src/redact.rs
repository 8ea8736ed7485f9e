//! Removes what looks like a secret. It knows common shapes, and can't promise to find every one.

use pi_sdk::Result;
use regex_lite::Regex;

/// In each, the first group is the text before the secret, and the second is the text after it.
const PATTERNS: [&str; 7] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----",
    r"\b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza)[\w-]{16,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+",
    r"(?i)(\bbearer +|\bauthorization: *basic +)[\w.~+/=-]{12,}",
    r"(://[^\s/:@]+:)[^\s/@]+(@)",
    r#"(?i)((?:secret|token|password|passwd|(?:api|access|private|secret)[_-]?key)["']? *(?:=|: ) *["']?)[^\s"'`,;]{8,}"#,
];

pub fn redact(text: &str) -> Result<String> {
    PATTERNS.iter().try_fold(text.to_owned(), |text, pattern| {
        Ok(Regex::new(pattern)?.replace_all(&text, "${1}[redacted]${2}").into_owned())
    })
}
