//! The bundled packages, embedded in the binary.
