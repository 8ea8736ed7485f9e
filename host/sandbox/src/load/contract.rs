//! Checks a component against the contract, and finds its exports by name.

use std::{collections::HashMap, sync::Arc};

use pi_protocol::extension::{Hook, Offer};
use semver::Version;
use wasmparser::{CanonicalFunction, CanonicalOption, Encoding, Parser, Payload};
use wasmtime::{
    Engine,
    component::{Component, ComponentExportIndex, InstancePre, types::ComponentItem},
};

use super::Runtime;
use crate::run::State;

/// The version of `wit/` that this pi implements.
pub const CONTRACT_VERSION: Version = Version::new(1, 0, 0);
const PACKAGE: &str = "pi:extension/";

/// A function that an extension may export, as `interface.function`.
pub(crate) struct Export;

impl Export {
    pub const DESCRIBE: &str = "lifecycle.describe";
    pub const START: &str = "lifecycle.start";
    pub const PREPARE: &str = "snapshot.prepare";
    pub const EXECUTE: &str = "tools.execute";
    pub const COMMAND: &str = "commands.run";
    pub const SHORTCUT: &str = "commands.shortcut";
    pub const EVENT: &str = "events.on-event";
    pub const REFRESH: &str = "providers.refresh";
    pub const RENDER: &str = "ui-hooks.render";

    pub fn of_hook(hook: Hook) -> &'static str {
        match hook {
            Hook::ToolCall => "guards.tool-call",
            Hook::ToolResult => "guards.tool-result",
            Hook::UserBash => "guards.user-bash",
            Hook::Input => "run-hooks.input",
            Hook::BeforeAgentStart => "run-hooks.before-agent-start",
            Hook::Context => "run-hooks.context",
            Hook::ContextWithSystem => "run-hooks.context-with-system",
            Hook::MessageEnd => "run-hooks.message-end",
            Hook::TurnEnd => "run-hooks.turn-end",
            Hook::AgentBeforeSettle => "run-hooks.agent-before-settle",
            Hook::BeforeProviderRequest => "request-hooks.before-provider-request",
            Hook::BeforeProviderHeaders => "request-hooks.before-provider-headers",
            Hook::Route => "model-hooks.route",
            Hook::CacheWarmingDecision => "model-hooks.cache-warming-decision",
            Hook::PrepareLoadout => "tool-hooks.prepare-loadout",
            Hook::DirectCallError => "tool-hooks.direct-call-error",
            Hook::BashOperations => "tool-hooks.bash-operations",
            Hook::ProjectTrust => "session-hooks.project-trust",
            Hook::ResourcesDiscover => "session-hooks.resources-discover",
            Hook::SessionBeforeSwitch => "session-hooks.session-before-switch",
            Hook::SessionBeforeFork => "session-hooks.session-before-fork",
            Hook::SessionBeforeCompact => "session-hooks.session-before-compact",
            Hook::SessionBeforeTree => "session-hooks.session-before-tree",
            Hook::Markdown => "ui-hooks.markdown",
            Hook::Autocomplete => "ui-hooks.autocomplete",
            Hook::TerminalInput => "ui-hooks.terminal-input",
        }
    }

    /// The export that an offer is useless without.
    pub fn behind(offer: &Offer) -> Option<&'static str> {
        match offer {
            Offer::Tool(_) => Some(Self::EXECUTE),
            Offer::Command(_) => Some(Self::COMMAND),
            Offer::Shortcut(_) => Some(Self::SHORTCUT),
            Offer::Event(_) => Some(Self::EVENT),
            Offer::Hook(hook) => Some(Self::of_hook(*hook)),
            Offer::Renderer(_) => Some(Self::RENDER),
            Offer::VirtualModel(_) => Some(Self::of_hook(Hook::Route)),
            Offer::Flag(_) | Offer::Provider(_) | Offer::Setting(_) | Offer::McpServer(_) => None,
        }
    }
}

/// `files` for `pi:extension/files@1.0.0`, and nothing for another package's interface.
pub(super) fn short_name(interface: &str) -> Option<&str> {
    interface.strip_prefix(PACKAGE)?.split('@').next()
}

/// What can be told about a component without compiling it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Outline {
    pub blocking: bool,
    pub has_snapshot: bool,
}

/// Refuses, before any time is spent compiling, what is no extension or is one for another version of pi.
pub(super) fn outline(bytes: &[u8]) -> Result<Outline, String> {
    if !bytes.starts_with(b"\0asm") {
        return Err("is not a WebAssembly file. An extension is a component, or a TypeScript file".to_owned());
    }
    let damaged = |error| format!("is damaged or cut short ({error}). Build or install it again");
    let (mut blocking, mut depth, mut exports) = (true, 0, Vec::new());
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(damaged)? {
            Payload::Version { encoding: Encoding::Module, .. } if depth == 0 => {
                return Err("is a core WebAssembly module, not a component. Build it for wasm32-wasip2, or \
                            wrap it with `wasm-tools component new`"
                    .to_owned());
            }
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                imports
                    .into_iter()
                    .try_for_each(|import| check_version(import.map_err(damaged)?.name.name))?;
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    let name = export.map_err(damaged)?.name.name;
                    check_version(name)?;
                    exports.extend(short_name(name));
                }
            }
            Payload::ComponentCanonicalSection(functions) => {
                for function in functions {
                    if let CanonicalFunction::Lift { options, .. } = function.map_err(damaged)? {
                        blocking &= !options.contains(&CanonicalOption::Async);
                    }
                }
            }
            _ => {}
        }
    }
    if !exports.contains(&"lifecycle") {
        return Err(format!(
            "is not a pi extension: it doesn't export {PACKAGE}lifecycle@{CONTRACT_VERSION}"
        ));
    }
    Ok(Outline { blocking, has_snapshot: exports.contains(&"snapshot") })
}

fn check_version(interface: &str) -> Result<(), String> {
    let Some(rest) = interface.strip_prefix(PACKAGE) else { return Ok(()) };
    let version = rest.split_once('@').and_then(|(_, version)| Version::parse(version).ok());
    let version =
        version.ok_or_else(|| format!("names {interface} without a version. Build it against wit/"))?;
    compare_versions(&version, &CONTRACT_VERSION)
}

fn compare_versions(wanted: &Version, ours: &Version) -> Result<(), String> {
    let both = format!("version {wanted} of the extension contract, and this pi has {ours}");
    if (wanted.major, wanted.minor) > (ours.major, ours.minor) {
        Err(format!("needs {both}. Update pi, or install an older release of the extension"))
    } else if wanted.major < ours.major {
        Err(format!("was built for {both}. Update the extension, or build it again"))
    } else {
        Ok(())
    }
}

/// Compiled code whose imports have been resolved.
pub(crate) struct Linked {
    pub runtime: Arc<Runtime>,
    pub pre: InstancePre<State>,
    exports: Exports,
}

impl Linked {
    pub(super) fn new(runtime: Arc<Runtime>, code: &Component) -> Result<Self, String> {
        let pre = instantiate_pre(&runtime, code)?;
        Ok(Self { exports: exports(code), runtime, pre })
    }

    pub fn export(&self, name: &str) -> Option<ComponentExportIndex> {
        self.exports.get(name).copied()
    }

    /// Refuses an offer whose export is missing, which could only fail later.
    pub fn check_offer(&self, offer: &Offer) -> Result<(), String> {
        match (Export::behind(offer), offer.key()) {
            (Some(export), (kind, name)) if self.export(export).is_none() => {
                Err(format!("offers the {kind} {name}, but doesn't export {export}"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn imports(&self) -> Vec<String> {
        let (engine, ty) = (&self.runtime.engine, self.pre.component().component_type());
        let mut names = Vec::new();
        for (interface, import) in ty.imports(engine) {
            if let Some(short) = short_name(interface) {
                names.extend(
                    functions(engine, &import.ty).iter().map(|function| format!("{short}.{function}")),
                );
            }
        }
        names
    }
}

/// Resolves the imports. None is stubbed, so what is missing is named now and not at some later call.
pub(super) fn instantiate_pre(runtime: &Runtime, code: &Component) -> Result<InstancePre<State>, String> {
    runtime.linker.instantiate_pre(code).map_err(|error| {
        format!(
            "imports something that this pi doesn't have ({error:#}). An extension may import \
             pi:extension@{CONTRACT_VERSION} and the command interfaces of WASI 0.2"
        )
    })
}

pub(super) type Exports = HashMap<String, ComponentExportIndex>;

pub(super) fn exports(code: &Component) -> Exports {
    let mut found = Exports::new();
    for (interface, export) in code.component_type().exports(code.engine()) {
        let (Some(short), Some(parent)) = (short_name(interface), code.get_export_index(None, interface))
        else {
            continue;
        };
        for function in functions(code.engine(), &export.ty) {
            let index = code.get_export_index(Some(&parent), function.as_str());
            found.extend(index.map(|index| (format!("{short}.{function}"), index)));
        }
    }
    found
}

fn functions(engine: &Engine, interface: &ComponentItem) -> Vec<String> {
    let ComponentItem::ComponentInstance(interface) = interface else { return Vec::new() };
    let functions =
        interface.exports(engine).filter(|(_, item)| matches!(item.ty, ComponentItem::ComponentFunc(_)));
    functions.map(|(name, _)| name.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_that_of_the_wit_package() {
        let package = format!("package pi:extension@{CONTRACT_VERSION};");
        assert!(include_str!("../../../../wit/world.wit").contains(&package));
    }

    #[test]
    fn a_host_takes_older_minor_versions_and_names_the_newer_one_it_lacks() {
        let host = Version::new(1, 3, 0);
        let compare = |wanted: &str| compare_versions(&wanted.parse().unwrap(), &host);
        assert_eq!([compare("1.0.0"), compare("1.3.0"), compare("1.3.7")], [Ok(()), Ok(()), Ok(())]);
        assert!(compare("1.4.0").unwrap_err().starts_with("needs version 1.4.0"));
        assert!(compare("2.0.0").unwrap_err().starts_with("needs version 2.0.0"));
        assert!(compare("0.9.0").unwrap_err().starts_with("was built for version 0.9.0"));
    }

    #[test]
    fn what_is_no_extension_is_told_apart() {
        let problem = |bytes: &[u8]| outline(bytes).unwrap_err();
        assert!(problem(b"").starts_with("is not a WebAssembly file"));
        assert!(problem(b"\0asm\x01\0\0\0").starts_with("is a core WebAssembly module"));
        assert!(problem(b"\0asm\x0d\0\x01\0").starts_with("is not a pi extension"));
        assert!(problem(b"\0asm\x0d\0\x01\0\x07\x40").starts_with("is damaged or cut short"));
    }
}
