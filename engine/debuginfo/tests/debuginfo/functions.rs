//! Describing a function.

use std::sync::Arc;

use hotlink_debuginfo::{File, FunctionBuilder, Language, ScopeId, Subprogram, Unit};

fn function(file: &str, name: &str) -> FunctionBuilder {
    FunctionBuilder::new(Subprogram::new(Arc::new(Unit::new(File::new("/src", file), Language::C, "")), name, 1))
}

#[test]
fn frames_follow_inlining_across_modules() {
    let mut inner = function("c.c", "inner");
    let block = inner.block(ScopeId::ROOT);
    let mut location = inner.location(block, 30, 3);
    let mut info = inner.finish().unwrap();
    for (file, name, line) in [("b.c", "middle", 20), ("a.c", "outer", 10)] {
        let mut caller = function(file, name);
        let call = caller.location(ScopeId::ROOT, line, 1);
        location = caller.inline(&info, call).location(location);
        info = caller.finish().unwrap();
    }
    let frames: Vec<_> =
        info.frames(location).map(|(function, file, at)| (&*function.name, &*file.name, at.line)).collect();
    assert_eq!(frames, [("inner", "c.c", 30), ("middle", "b.c", 20), ("outer", "a.c", 10)]);
}

#[test]
fn a_scope_of_another_function_is_refused() {
    let foreign = function("a.c", "f").block(ScopeId::ROOT);
    let mut builder = function("a.c", "g");
    builder.block(foreign);
    assert_eq!(builder.finish().unwrap_err().message(), "a scope of `g` is in a scope that the function does not have");
}
