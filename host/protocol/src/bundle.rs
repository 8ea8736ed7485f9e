//! The packages embedded in the binary. A build script fills these types; nothing is parsed or hashed at run time.

/// Everything that is embedded.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bundle {
    /// The packages that `builtin:NAME` can name.
    pub packages: &'static [BundledPackage],
    /// The component that runs TypeScript and JavaScript extensions.
    pub script_runtime: Option<&'static BundledComponent>,
}

impl Bundle {
    /// The package with this name or alias, given without `builtin:`.
    pub fn find(&self, name: &str) -> Option<&'static BundledPackage> {
        self.packages.iter().find(|package| package.name == name || package.aliases.contains(&name))
    }
}

/// One embedded package.
#[derive(Debug)]
pub struct BundledPackage {
    /// The `NAME` of `builtin:NAME`.
    pub name: &'static str,
    /// Other names it answers to, such as pi's `llama.cpp`.
    pub aliases: &'static [&'static str],
    /// Its version.
    pub version: &'static str,
    /// One line for `pi list`.
    pub description: &'static str,
    /// Its extensions, in load order.
    pub components: &'static [BundledComponent],
    /// Its other files: `package.json`, skills, prompts, themes and data.
    pub files: &'static [BundledFile],
    /// SHA-256, in hex, over the paths and contents of `files`. It names their folder on disk.
    pub files_sha256: &'static str,
}

/// An embedded WebAssembly component.
pub struct BundledComponent {
    /// Its name, without `.wasm`.
    pub name: &'static str,
    /// The component itself.
    pub bytes: &'static [u8],
    /// SHA-256 of `bytes`, in lower-case hex.
    pub sha256: &'static str,
}

/// An embedded file.
pub struct BundledFile {
    /// Relative to the package root, with `/` between parts.
    pub path: &'static str,
    /// Its contents.
    pub bytes: &'static [u8],
}

impl std::fmt::Debug for BundledComponent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.wasm ({} bytes)", self.name, self.bytes.len())
    }
}

impl std::fmt::Debug for BundledFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({} bytes)", self.path, self.bytes.len())
    }
}
