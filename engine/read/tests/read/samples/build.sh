#!/bin/sh
# Rebuilds the binary samples from the sources beside them.
set -eu
cd "$(dirname "$0")"
clang="clang-22 --target=x86_64-unknown-linux-gnu -fno-ident -ffile-prefix-map=$PWD=."

llvm-as-22 instructions.ll
llvm-as-22 unsupported.ll
llvm-as-14 llvm14.ll
$clang -c -g -emit-llvm lines.c -o lines.bc
$clang -c -O1 -flto=thin -fsplit-lto-unit -fno-rtti shapes.cpp -o split.bc
$clang -c -O1 -flto -ffat-lto-objects lines.c -o fat.o
$clang -c -O1 -fno-rtti shapes.cpp -o native.o
echo 'target triple = "riscv64-unknown-linux-gnu"' | llvm-as-22 -o riscv.bc

rm -f thin.a
llvm-ar-22 rcD --thin thin.a lines.bc native.o

$clang -c -g -emit-llvm -fno-rtti -fno-exceptions described.cpp -o described.bc
llvm-dis-22 described.bc
clang-14 ${clang#clang-22} -c -g -emit-llvm -fno-rtti -fno-exceptions described.cpp -o described14.bc
rustc -g -A unused --crate-type lib --emit llvm-bc --remap-path-prefix "$PWD=." described.rs -o described_rust.bc
