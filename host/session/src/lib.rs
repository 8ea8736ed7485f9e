//! The session tree in JSONL, context rebuilding and export.
