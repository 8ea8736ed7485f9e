//! The glue's modules, as bytecode. The snapshot has run `main`; `glue/parts.ts` lists those that wait for a use.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Context, Ctx, Error, Module, Object, Result, Runtime, WriteOptions};

use crate::engine::or_trap;

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/glue.rs"));

static BYTECODE: OnceLock<BTreeMap<&str, &[u8]>> = OnceLock::new();

/// Finds the glue's modules, which all lie in one folder, in one of their two forms.
#[derive(Clone, Copy)]
pub enum Form {
    Source,
    Bytecode,
}

impl Resolver for Form {
    fn resolve(
        &mut self,
        _: &Ctx<'_>,
        _: &str,
        name: &str,
        _: Option<ImportAttributes<'_>>,
    ) -> Result<String> {
        Ok(name.trim_start_matches("./").to_owned())
    }
}

impl Loader for Form {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let missing = || Error::new_loading(name);
        match self {
            Self::Source => {
                let (_, source) = SOURCES.iter().find(|(file, _)| *file == name).ok_or_else(missing)?;
                Module::declare(ctx.clone(), name, *source)
            }
            Self::Bytecode => {
                let bytecode = BYTECODE.get().and_then(|all| all.get(name)).ok_or_else(missing)?;
                // SAFETY: this very QuickJS wrote the bytecode, in `compile`.
                unsafe { Module::load(ctx.clone(), bytecode) }
            }
        }
    }
}

/// Compiles every module, without the copy of its source that QuickJS keeps for each function.
///
/// An engine of its own takes the parser's leftovers with it. The bytecode goes to a block that is set aside
/// beforehand, so that they leave one gap, which the snapshot's objects then fill from end to end.
pub fn compile() {
    let source_bytes: usize = SOURCES.iter().map(|(_, source)| source.len()).sum();
    let mut block = Vec::with_capacity(2 * source_bytes);
    let mut ranges = Vec::with_capacity(SOURCES.len());
    let runtime = Runtime::new().expect("there is memory for QuickJS");
    runtime.set_loader(Form::Source, Form::Source);
    Context::full(&runtime).expect("there is memory for QuickJS").with(|ctx| {
        for (name, _) in SOURCES {
            let options = WriteOptions { strip_source: true, strip_debug: true, ..WriteOptions::default() };
            let bytecode = Form::Source.load(&ctx, name, None).and_then(|module| module.write(options));
            let start = block.len();
            block.extend(or_trap(&ctx, bytecode));
            ranges.push((*name, start..block.len()));
        }
    });
    drop(runtime);
    let block = &*block.leak();
    BYTECODE.get_or_init(|| ranges.into_iter().map(|(name, range)| (name, &block[range])).collect());
}

/// Runs a module, with those of its imports that haven't run, and returns its exports.
pub fn run(ctx: Ctx<'_>, name: String) -> Result<Object<'_>> {
    let (module, evaluated) = Form::Bytecode.load(&ctx, &format!("{name}.js"), None)?.eval()?;
    evaluated.finish::<()>()?;
    module.namespace()
}
