//! A loop that outlives its optimised code goes on in fresh code, with all that it held.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hotlink::Options;

use super::{Program, counting, optimising};
use crate::harness::run;

/// Each edit is followed by this many turns.
const TURNS: i32 = 20;
const EDITS: i32 = 6;

type Edit = Box<dyn Fn(i32)>;

thread_local! {
    static EDIT: RefCell<Option<Edit>> = const { RefCell::new(None) };
    /// The address of a local of `@turn`, as a measure of the stack's depth, at each edit.
    static DEPTHS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
    static KEPT: Cell<*mut i32> = const { Cell::new(std::ptr::null_mut()) };
}

/// Adds 1000 to what `@keep` was given, and makes the next edit when that is due.
extern "C-unwind" fn turn(number: i32) {
    unsafe { KEPT.get().as_mut() }.into_iter().for_each(|kept| *kept += 1000);
    if number % TURNS == 0 && number != 0 {
        DEPTHS.with_borrow_mut(|depths| depths.push(std::hint::black_box(std::ptr::from_ref(&number)).addr()));
        EDIT.with_borrow(|edit| edit.as_ref().unwrap()(number / TURNS));
    }
}

extern "C-unwind" fn keep(pointer: *mut i32) {
    KEPT.set(pointer);
}

/// Runs the `main` of `version(0)`, which becomes `version(1)` and so on. Gives its result, and whether the last code of
/// the frame had `step` inlined. Each edit resets `@growing`, if there is one.
fn run_while_edited(options: Options, version: impl Fn(i32) -> String + 'static) -> (i32, bool) {
    let text = move |number| format!("declare void @turn(i32)\ndeclare void @keep(ptr)\n{}", version(number));
    let program = Rc::new(Program::with(options, &[&text(0)]));
    program.define_function::<fn(i32)>("turn", turn).unwrap();
    program.define_function::<fn(*mut i32)>("keep", keep).unwrap();
    let shared = Rc::clone(&program);
    EDIT.set(Some(Box::new(move |number| {
        let mut replacement = shared.replacement().module(&shared.modules[0], shared.file(&text(number)));
        if text(number).contains("@growing") {
            replacement = replacement.reset("growing");
        }
        unsafe { replacement.commit() }.unwrap();
        shared.sweep();
    })));
    DEPTHS.take();
    let result = run(&program, "main");
    let is_renewed =
        program.explain().iter().any(|it| it.name == b"main" && it.continuations > 0 && it.inlined == [b"step"]);
    EDIT.take();
    KEPT.take();
    program.sweep();
    (result, is_renewed)
}

fn engines() -> [Options; 2] {
    [counting(), optimising().thresholds(hotlink::Thresholds { calls: 8, loop_turns: 8 })]
}

/// `main` first turns an idle loop, then runs `setup`, and then `body` on each turn. It returns `%result`.
fn looping(setup: &str, body: &str, end: &str) -> String {
    let last = TURNS * (EDITS + 1);
    format!(
        "define i32 @main() {{
           %a = alloca [4 x i32]
           %b = alloca i32
           br label %idle
         idle:
           %n = phi i32 [0, %0], [%m, %idle]
           %m = add i32 %n, 1
           call void @turn(i32 0)
           %waits = icmp ne i32 %m, 40
           br i1 %waits, label %idle, label %setup
         setup:
           call void @llvm.lifetime.start.p0(ptr %a)
           call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 16, i1 false)
           store i32 0, ptr %b
           {setup}
           br label %loop
         loop:
           %i = phi i32 [0, %setup], [%next, %loop]
           call void @turn(i32 %i)
           {body}
           %next = add i32 %i, 1
           %more = icmp ne i32 %next, {last}
           br i1 %more, label %loop, label %done
         done:
           {end}
           %total = add i32 %result, %m
           ret i32 %total
         }}
         declare void @llvm.lifetime.start.p0(ptr)
         declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n"
    )
}

fn adding(number: i32) -> String {
    format!(
        "define internal void @step(ptr %p) {{
           %old = load i32, ptr %p
           %new = add i32 %old, {number}
           store i32 %new, ptr %p
           ret void
         }}"
    )
}

/// What `main` gives if each `step` adds to its result.
const SUM: i32 = 40 + TURNS * EDITS * (EDITS + 1) / 2;

#[test]
fn a_loop_inlines_each_new_callee_and_its_stack_does_not_grow() {
    for options in engines() {
        let version = |number| looping("", "call void @step(ptr %b)", "%result = load i32, ptr %b") + &adding(number);
        assert_eq!(run_while_edited(options, version), (SUM, true));
        assert!(DEPTHS.take()[1..].windows(2).all(|pair| pair[0] == pair[1]));
    }
}

#[test]
fn a_local_whose_address_is_held_stays_where_it_is() {
    for options in engines() {
        let main = looping("call void @keep(ptr %a)", "call void @step(ptr %a)", "%result = load i32, ptr %a");
        let outcome = run_while_edited(options, move |number| main.clone() + &adding(number));
        assert_eq!(outcome, (SUM + 1000 * TURNS * (EDITS + 1), true));
    }
}

#[test]
fn locals_in_registers_and_pointers_into_the_frame_are_handed_on() {
    let body = "
        call void @step(ptr %third)
        %old = load i32, ptr %b
        %new = add i32 %old, 2
        store i32 %new, ptr %b";
    let end = "
        %again = getelementptr i32, ptr %a, i64 2
        %stepped = load i32, ptr %again
        %counted = load i32, ptr %b
        %result = add i32 %stepped, %counted";
    for options in engines() {
        let main = looping("%third = getelementptr i32, ptr %a, i64 2", body, end);
        let outcome = run_while_edited(options, move |number| main.clone() + &adding(number));
        assert_eq!(outcome, (SUM + 2 * TURNS * (EDITS + 1), true));
    }
}

#[test]
fn a_frame_whose_own_function_is_edited_keeps_its_body() {
    for options in engines() {
        let version = |number| {
            let end = format!("%sum = load i32, ptr %b  %result = add i32 %sum, {}", 10_000 * number);
            looping(&"call void @turn(i32 0)\n".repeat(number as usize), "call void @step(ptr %b)", &end)
                + &adding(number)
        };
        assert_eq!(run_while_edited(options, version), (SUM, true));
    }
}

#[test]
fn a_pointer_from_before_the_loop_still_leads_to_a_local_that_lives_within_it() {
    let body = "
        call void @llvm.lifetime.start.p0(ptr %a)
        store i32 0, ptr %third
        call void @step(ptr %third)
        %again = getelementptr i32, ptr %a, i32 %two
        %stepped = load i32, ptr %again
        call void @llvm.lifetime.end.p0(ptr %a)
        %old = load i32, ptr %b
        %new = add i32 %old, %stepped
        store i32 %new, ptr %b";
    let setup = "
        %two = udiv i32 %m, 20
        %third = getelementptr i32, ptr %a, i32 %two
        call void @llvm.lifetime.end.p0(ptr %a)";
    for options in engines() {
        let main = looping(setup, body, "%result = load i32, ptr %b") + "declare void @llvm.lifetime.end.p0(ptr)\n";
        assert_eq!(run_while_edited(options, move |number| main.clone() + &adding(number)), (SUM, true));
    }
}

#[test]
fn a_frame_keeps_the_old_copy_of_a_variable_that_has_moved() {
    for options in engines() {
        let main = looping("", "call void @step(ptr @growing)", "%result = load i32, ptr @growing");
        let version = move |n| format!("@growing = global [{} x i32] zeroinitializer\n{main}{}", n + 1, adding(n));
        assert_eq!(run_while_edited(options, version), (SUM, false));
    }
}
