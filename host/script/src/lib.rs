//! Resolves modules and strips TypeScript for the script runtime.
