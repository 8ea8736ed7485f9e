//! The patterns that `pi-defender` installs in `patterns.yaml`. The built-in rules do their work, without their
//! false alarms.

const PATTERNS: [&str; 22] = [
    r"\brm\s+-[rRf]",
    r"\bfind\s+.*\s+-delete\b",
    r"\bsudo\b",
    r"\bsu\s+-",
    r"\bDROP\s+(TABLE|DATABASE|SCHEMA)\b",
    r"\bDELETE\s+FROM\s+\w+\s*;",
    r"\bTRUNCATE\s+(TABLE\s+)?\w+",
    r"\bgit\s+push\s+.*--force",
    r"\bgit\s+push\s+.*--delete\b",
    r"\bgit\s+reset\s+--hard\b",
    r"\bgit\s+clean\s+-[fd]+",
    r"\bcurl\s+.*\|\s*(ba)?sh",
    r"\bwget\s+.*\|\s*(ba)?sh",
    r"\bdd\s+if=",
    r"\bmkfs\.\w+",
    r"\bdocker\s+rm\s+-f\b",
    r"\bdocker\s+system\s+prune\b",
    r"\bnpm\s+unpublish\b",
    r"\bchmod\s+.*777",
    r"\bchown\s+-R\b",
    r":\(\)\s*\{",
    r"\b(shutdown|reboot|halt|poweroff)\b",
];

pub fn contains(pattern: &str) -> bool {
    PATTERNS.contains(&pattern)
}
