//! Permissions and grants, as pure decisions.
