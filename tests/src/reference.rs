//! The real programs that `cargo xtask setup` installs: Node, pi itself and the rest of `tests/tools/package.json`.

use std::{env, ffi::OsStr, path::PathBuf};

use crate::{Pi, World};

/// A path in the folder of installed programs, such as `node_modules/.bin/verdaccio`.
pub fn tool_path(relative: &str) -> PathBuf {
    let folder =
        env::var_os("PI_TEST_TOOLS").expect("PI_TEST_TOOLS is not set: run the tests with cargo xtask test");
    PathBuf::from(folder).join(relative)
}

impl World {
    /// Prepares a run of Node.
    pub fn node(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Pi {
        self.program(tool_path("node/bin/node")).args(arguments)
    }

    /// Prepares a run of the original pi, kept from the network.
    pub fn reference_pi(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Pi {
        self.node([tool_path("node_modules/.bin/pi")]).env("PI_OFFLINE", "1").args(arguments)
    }
}
