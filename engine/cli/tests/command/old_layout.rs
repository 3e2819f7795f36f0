//! Before LLVM 18, x86-64 aligned integers of more than 64 bits to 8 bytes.

#![cfg(target_arch = "x86_64")]

use std::process::Command;

use crate::tools::{Folder, printed, program, succeed};

const TEXT: &str = r#"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
%Inner = type { i128 }
%Outer = type { i8, i96, %Inner, i64 }
@table = global [2 x %Outer] [%Outer zeroinitializer, %Outer { i8 1, i96 2, %Inner { i128 3 }, i64 4 }]
@format = constant [17 x i8] c"%ld %ld %ld %ld\0A\00"
declare i32 @printf(ptr, ...)

define i128 @inner(%Outer %outer) {
  %inner = extractvalue %Outer %outer, 2, 0
  %both = call { i128, i1 } @llvm.uadd.with.overflow.i128(i128 %inner, i128 10)
  %sum = extractvalue { i128, i1 } %both, 0
  ret i128 %sum
}

define i32 @main() {
  %second = getelementptr %Outer, ptr @table, i64 1
  %whole = load %Outer, ptr %second, align 8
  %sum = call i128 @inner(%Outer %whole)
  %low = trunc i128 %sum to i64
  %bits = load i64, ptr getelementptr (i8, ptr @table, i64 56)
  %last = load i64, ptr getelementptr (i8, ptr @table, i64 88)
  %offset = ptrtoint ptr getelementptr (%Outer, ptr null, i64 1, i32 3) to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %low, i64 %bits, i64 %last, i64 %offset)
  ret i32 0
}
"#;

const BIT_FIELDS: &str = r#"
#include <stdio.h>
#include <string.h>
struct Two { long x; unsigned long a : 64, b : 32; long y; } twos[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
struct Three { char x; long pad; long y; unsigned long a : 64, b : 64, c : 8; long z; } threes[2];
int main(void) {
    struct Two copies[2] = {0};
    long words[8];
    copies[1] = twos[1];
    copies[0].a = 9;
    threes[1].c = 10;
    memcpy(words, copies, sizeof words);
    printf("%ld %ld %ld %ld\n", (long)copies[1].a, copies[1].y, words[1], (char *)&threes[1].z - (char *)threes);
}
"#;

/// Runs a module, and what `emit` makes of it in today's text.
fn expect(folder: &Folder, module: &str, expected: &str) {
    assert_eq!(printed(&mut folder.hotlink(&format!("run {module}"))), expected);
    for stage in ["read", "simplified"] {
        succeed(&mut folder.hotlink(&format!("emit --as {stage} {module} -o new.ll")));
        assert_eq!(printed(&mut folder.hotlink("run new.ll")), expected, "{stage}");
    }
}

#[test]
fn structs_keep_the_offsets_that_their_front_end_gave_them() {
    expect(&Folder::with(&[("old.ll", TEXT)]), "old.ll", "13 2 4 88\n");
}

#[test]
#[ignore = "needs clang-14"]
fn long_runs_of_bit_fields_lie_where_clang_14_puts_them() {
    let folder = Folder::with(&[("fields.c", BIT_FIELDS)]);
    for flags in [["-fPIC", "-O0", "-onative"], ["-c", "-emit-llvm", "-ofields.bc"]] {
        succeed(Command::new("clang-14").current_dir(folder.path()).args(flags).arg("fields.c"));
    }
    expect(&folder, "fields.bc", &printed(&mut program(folder.path().join("native"))));
}
