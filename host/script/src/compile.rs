//! Turns a source file into a function expression.
//!
//! Every kind of module takes the same shape, an outer function that receives the module's
//! surroundings and returns its body. As in pi, a module can then mix `import` with `require` and
//! `__dirname`, and a name that an imported module lacks is `undefined` instead of an error.
//!
//! The body of an ES module is a generator that yields each static import. The runtime can so run
//! it at once for `require`, yet wait where a dependency awaits at its top level.

mod imports;

use std::borrow::Cow;
use std::path::Path;

use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};

use crate::Error;
use crate::locate::{Mapping, Positions};

/// The runtime's `modules.ts` passes these in this order.
const SURROUNDINGS: &str = "exports,require,module,__filename,__dirname,__vite_ssr_exports__,\
    __vite_ssr_import__,__vite_ssr_dynamic_import__,__vite_ssr_exportAll__,__vite_ssr_import_meta__,__pi_Object";

/// oxc recurses as deep as the source nests, and a level can be a single byte.
const STACK_PER_SOURCE_BYTE: usize = 4096;
const MIN_STACK: usize = 2 << 20;
const MAX_STACK: usize = 1 << 30;

struct Body<'source> {
    opening: &'static str,
    code: Cow<'source, str>,
    /// `None` when the code is the source itself, or when nobody asked.
    mappings: Option<Vec<Mapping>>,
}

impl Body<'_> {
    fn header(&self) -> String {
        format!("(function({SURROUNDINGS}){{return {}", self.opening)
    }

    fn wrapped(&self) -> String {
        // A `#!` line is allowed only at the very start of a program.
        let (comment, code) = self.code.strip_prefix("#!").map_or(("", &*self.code), |rest| ("//", rest));
        [&self.header(), comment, code, "\n}})"].concat()
    }
}

pub(crate) fn script(path: &Path, source: &str) -> Result<String, Error> {
    Ok(on_own_stack(path, source, false)?.wrapped())
}

pub(crate) fn json(path: &Path, source: &str) -> Result<String, Error> {
    serde_json::from_str::<serde::de::IgnoredAny>(source).map_err(|cause| Error::unreadable(path, cause))?;
    let code = format!("module.exports=JSON.parse({})", serde_json::Value::from(source));
    Ok(Body { opening: "function(){", code: code.into(), mappings: None }.wrapped())
}

/// Where the code that [`script`] gives came from. Worked out only when an error needs it.
pub(crate) fn positions(path: &Path, source: &str) -> Result<Positions, Error> {
    let body = on_own_stack(path, source, true)?;
    Ok(Positions { header_width: body.header().len() as u32, mappings: body.mappings })
}

fn on_own_stack<'source>(path: &Path, source: &'source str, map: bool) -> Result<Body<'source>, Error> {
    let stack = source.len().saturating_mul(STACK_PER_SOURCE_BYTE).clamp(MIN_STACK, MAX_STACK);
    std::thread::scope(|scope| {
        let worker =
            std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, || body(path, source, map));
        let finished = worker.map_err(|cause| Error::unreadable(path, cause))?.join();
        finished.map_err(|_| Error::unreadable(path, "the TypeScript compiler failed on it"))?
    })
}

fn body<'source>(path: &Path, source: &'source str, map: bool) -> Result<Body<'source>, Error> {
    let allocator = Allocator::default();
    let source_type = SourceType::from_path(path).map_err(|_| Error::Unsupported(path.to_owned()))?;
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, source, source_type).with_options(options).parse();
    first_error(path, source, &parsed.diagnostics)?;

    let mut program = parsed.program;
    let is_module = parsed.module_record.has_module_syntax || program.source_type.is_module();
    let has_types = source_type.is_typescript() || path.extension().is_some_and(|ending| ending == "jsx");
    if !is_module && !has_types && parsed.module_record.dynamic_imports.is_empty() {
        return Ok(Body { opening: "function(){", code: source.into(), mappings: None });
    }
    if has_types {
        let scoping = SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
        let transformer = Transformer::new(&allocator, path, &TransformOptions::default());
        first_error(path, source, &transformer.build_with_scoping(scoping, &mut program).diagnostics)?;
    }
    let opening = match (is_module, imports::awaits_at_top_level(&program)) {
        (_, true) => "async function*(){'use strict';",
        (true, false) => "function*(){'use strict';",
        (false, false) => "function(){",
    };
    imports::lower(&allocator, &mut program);

    let options = CodegenOptions {
        comments: CommentOptions::disabled(),
        source_map_path: map.then(|| path.to_owned()),
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(&program);
    let mappings = printed.map.map(|map| {
        map.get_tokens()
            .map(|token| Mapping {
                loaded: (token.get_dst_line(), token.get_dst_col()),
                written: (token.get_src_line(), token.get_src_col()),
            })
            .collect()
    });
    Ok(Body { opening, code: printed.code.into(), mappings })
}

fn first_error(path: &Path, source: &str, diagnostics: &Diagnostics) -> Result<(), Error> {
    let Some(error) = diagnostics.errors().next() else { return Ok(()) };
    let offset = error.labels.iter().map(|label| label.offset()).max().unwrap_or(0);
    let before = source.get(..offset as usize).unwrap_or(source);
    Err(Error::Syntax {
        path: path.to_owned(),
        line: before.matches('\n').count() + 1,
        column: before.chars().rev().take_while(|character| *character != '\n').count() + 1,
        message: error.message.to_string(),
    })
}
