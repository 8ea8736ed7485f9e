//! Lowers `import` and `export` to calls, with oxc's transform for Vite's module runner.

use oxc::allocator::{Allocator, CloneIn, TakeIn};
use oxc::ast::ast::{
    Argument, ArrowFunctionExpression, AwaitExpression, Expression, ForOfStatement, Function,
    ImportDeclarationSpecifier, Program, Statement,
};
use oxc::ast::builder::AstBuilder;
use oxc::semantic::{ScopeFlags, SemanticBuilder};
use oxc::transformer_plugins::ModuleRunnerTransform;
use oxc_ast_visit::{Visit, walk};

pub(super) fn lower<'a>(allocator: &'a Allocator, program: &mut Program<'a>) {
    split_default_from_namespace_imports(allocator, program);
    let scoping = SemanticBuilder::new().build(program).semantic.into_scoping();
    ModuleRunnerTransform::new().transform(allocator, program, scoping);
    for statement in &mut program.body {
        yield_for_import(allocator, statement);
        unshadow_object(statement);
    }
}

/// The transform loses `a` in `import a, * as b from "c"`, so that becomes two imports.
fn split_default_from_namespace_imports<'a>(allocator: &'a Allocator, program: &mut Program<'a>) {
    for index in (0..program.body.len()).rev() {
        if let Statement::ImportDeclaration(import) = &mut program.body[index]
            && let Some([_, ImportDeclarationSpecifier::ImportNamespaceSpecifier(_)]) =
                import.specifiers.as_ref().map(|specifiers| specifiers.as_slice())
        {
            let mut namespace = import.clone_in(allocator);
            import.specifiers.iter_mut().for_each(|specifiers| specifiers.truncate(1));
            namespace.specifiers.iter_mut().for_each(|specifiers| drop(specifiers.drain(..1)));
            program.body.insert(index + 1, Statement::ImportDeclaration(namespace));
        }
    }
}

/// `const a = await __vite_ssr_import__("b")` becomes `const a = yield __vite_ssr_import__("b")`.
fn yield_for_import<'a>(allocator: &'a Allocator, statement: &mut Statement<'a>) {
    if let Statement::VariableDeclaration(declaration) = statement
        && let Some(value) = declaration.declarations.first_mut().and_then(|first| first.init.as_mut())
        && let Expression::AwaitExpression(awaited) = value
        && let Expression::CallExpression(call) = &awaited.argument
        && call.callee.is_specific_id("__vite_ssr_import__")
    {
        let builder = AstBuilder::new(allocator);
        let (span, request) = (awaited.span, awaited.argument.take_in(&builder));
        *value = Expression::new_yield_expression(span, false, Some(request), &builder);
    }
}

/// Exports are made with `Object.defineProperty`, and a module may have an `Object` of its own.
fn unshadow_object(statement: &mut Statement<'_>) {
    if let Statement::ExpressionStatement(statement) = statement
        && let Expression::CallExpression(call) = &mut statement.expression
        && matches!(call.arguments.first(), Some(Argument::Identifier(it)) if it.name == "__vite_ssr_exports__")
        && let Expression::StaticMemberExpression(member) = &mut call.callee
        && let Expression::Identifier(object) = &mut member.object
    {
        object.name = "__pi_Object".into();
    }
}

pub(super) fn awaits_at_top_level(program: &Program<'_>) -> bool {
    let mut search = TopLevelAwait { found: false };
    search.visit_program(program);
    search.found
}

struct TopLevelAwait {
    found: bool,
}

impl<'a> Visit<'a> for TopLevelAwait {
    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}

    fn visit_await_expression(&mut self, _: &AwaitExpression<'a>) {
        self.found = true;
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        self.found |= statement.r#await;
        walk::walk_for_of_statement(self, statement);
    }
}
