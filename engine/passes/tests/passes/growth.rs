//! Inputs on which a careless lowering is quadratic or exponential. The measure is how many values it makes.

use std::fmt::Write;

use hotlink_ir::{Architecture, Block, Function, Op, Types, Value, verify, verify_subset};
use hotlink_passes::{Context, optimise, simplify, tiers};
use hotlink_read::text::parse;

/// How many values the function `@test` has once it is simplified.
fn simplified_size(source: &str) -> hotlink_ir::Result<usize> {
    size_after(source, |_, _| Ok(()))
}

/// The same, if `first` runs before that.
fn size_after(
    source: &str,
    first: fn(&mut Function, &Context<'_>) -> hotlink_ir::Result<()>,
) -> hotlink_ir::Result<usize> {
    let types = Types::default();
    let module = parse(source.as_bytes(), &types)?;
    let mut function = module.function(&types, module.find(b"test").expect("the source defines `@test`"))?;
    verify(&function, &types)?;
    let context = Context::new(&types, Architecture::X86_64, &module);
    first(&mut function, &context)?;
    simplify(&mut function, &context)?;
    verify(&function, &types)?;
    verify_subset(&function, &types)?;
    Ok(function.body.values().len())
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        _ = writeln!(text, "{}", line(index));
        text
    })
}

#[test]
fn inlining_that_doubles_at_each_level_stops() -> hotlink_ir::Result<()> {
    let call = |level| format!("call void @level{level}()");
    let levels = lines(200, |i| format!("define void @level{i}() alwaysinline {{ {0} {0} ret void }}", call(i + 1)));
    let source = format!("{levels} declare void @level200() define void @test() {{ {} ret void }}", call(0));
    assert!(simplified_size(&source)? < 500_000);
    Ok(())
}

#[test]
fn a_large_array_is_filled_in_place() -> hotlink_ir::Result<()> {
    const LENGTH: usize = 2000;
    let ty = format!("[{LENGTH} x i32]");
    let fills = lines(LENGTH, |i| format!("%a{} = insertvalue {ty} %a{i}, i32 %x, {i}", i + 1));
    let source = format!(
        "define void @test(ptr %at, i32 %x) {{
           %a0 = load {ty}, ptr %at
           {fills}
           store {ty} %a{LENGTH}, ptr %at
           ret void
         }}"
    );
    assert!(simplified_size(&source)? < 4 * LENGTH);
    Ok(())
}

/// Each load stands for the one before it, so following them back from every one would take quadratic time.
#[test]
fn a_long_chain_of_copies_is_forwarded() -> hotlink_ir::Result<()> {
    const COPIES: usize = 30_000;
    let copies = lines(COPIES, |i| format!("%x{i} = load i32, ptr %a  store i32 %x{i}, ptr %a"));
    let source = format!("define i32 @test(i32 %x) {{ %a = alloca i32  store i32 %x, ptr %a {copies} ret i32 %x9 }}");
    size_after(&source, |function, context| {
        tiers::FORWARD_LOCALS.run(function, context)?;
        let body = &function.body;
        assert!(matches!(body.op(body[Block::ENTRY][0]), Op::Ret(Some(x)) if x == Value::param(0)));
        Ok(())
    })
    .map(drop)
}

#[test]
fn handlers_that_each_dispatch_share_one_switch() -> hotlink_ir::Result<()> {
    const HANDLERS: usize = 200;
    let targets = (0..HANDLERS).map(|i| format!("label %h{i}")).collect::<Vec<_>>().join(", ");
    let dispatch = |i| format!("%to{i} = load volatile ptr, ptr %pc  indirectbr ptr %to{i}, [{targets}]");
    let handlers = lines(HANDLERS, |i| format!("h{i}: {}", dispatch(i)));
    let source = format!("define void @test(ptr %pc) {{ {}\n{handlers} }}", dispatch(HANDLERS));
    assert!(simplified_size(&source)? < 8 * HANDLERS);
    Ok(())
}

#[test]
fn inlined_invokes_that_share_a_landing_pad_stay_linear() -> hotlink_ir::Result<()> {
    const CALLS: usize = 1000;
    let calls = lines(CALLS, |i| format!("b{i}: invoke void @inlined() to label %b{} unwind label %pad", i + 1));
    let stages = (0..CALLS).map(|i| format!("[{i}, %b{i}]")).collect::<Vec<_>>().join(", ");
    let source = format!(
        "declare void @may_throw()
         define void @inlined() alwaysinline {{ call void @may_throw()  ret void }}
         define i32 @test() personality ptr @may_throw {{
           {calls}
         b{CALLS}:
           ret i32 -1
         pad:
           %stage = phi i32 {stages}
           %exception = landingpad {{ ptr, i32 }} cleanup
           ret i32 %stage
         }}"
    );
    assert!(simplified_size(&source)? < 20 * CALLS);
    Ok(())
}

#[test]
fn a_few_operations_on_the_widest_vectors_meet_a_limit() {
    let (ty, mask) = ("<16384 x i64>", "<16384 x i1>");
    let source = format!(
        "define void @test(ptr %at) {{
           %mask = load {mask}, ptr %at
           %lanes = call {ty} @llvm.masked.load(ptr %at, {mask} %mask, {ty} zeroinitializer)
           store {ty} %lanes, ptr %at
           ret void
         }}"
    );
    assert_eq!(simplified_size(&source).map_err(|error| error.kind()), Err(hotlink_ir::ErrorKind::Limit));
}

/// Once the tests are threaded no join dominates the next, so each variable would need a phi in every later one.
#[test]
fn threading_many_live_variables_makes_a_bounded_number_of_phis() -> hotlink_ir::Result<()> {
    const VARIABLES: usize = 1500;
    let slots = lines(VARIABLES, |i| format!("%a{i} = alloca i32  store i32 {i}, ptr %a{i}"));
    let tests = lines(VARIABLES, |i| {
        let (read, next) = (i * 7 % VARIABLES, i + 1);
        format!(
            "b{i}: %l{i} = load i32, ptr %a{read}  %c{i} = icmp eq i32 %l{i}, %x  br i1 %c{i}, label %t{i}, label %b{next}
             t{i}: store i32 %x, ptr %a{i}  call void @work(i32 %l{i})  br label %b{next}"
        )
    });
    let source = format!(
        "declare void @work(i32) define void @test(i32 %x) {{ {slots} br label %b0 {tests} b{VARIABLES}: ret void }}"
    );
    assert!(size_after(&source, optimise)? < 300_000);
    Ok(())
}
