; What clang makes of `__builtin_cpu_supports` and `target_clones`, whose native build needs a newer libgcc.
; only: aarch64
; not built: the engine stands between it and the system
; prints: simd
; prints: simd

@__aarch64_cpu_features = external dso_local global { i64 }
@with = private constant [5 x i8] c"simd\00"
@without = private constant [8 x i8] c"default\00"
@cloned = ifunc ptr (), ptr @resolve

declare i32 @puts(ptr)
declare dso_local void @__init_cpu_features_resolver()

define ptr @simd() {
  ret ptr @with
}

define ptr @default() {
  ret ptr @without
}

define ptr @choose() {
  %features = load i64, ptr @__aarch64_cpu_features
  %wanted = and i64 %features, 768
  %supported = icmp eq i64 %wanted, 768
  %version = select i1 %supported, ptr @simd, ptr @default
  ret ptr %version
}

define ptr @resolve() {
  call void @__init_cpu_features_resolver()
  %version = call ptr @choose()
  ret ptr %version
}

define i32 @main() {
  %version = call ptr @choose()
  %first = call ptr %version()
  call i32 @puts(ptr %first)
  %second = call ptr @cloned()
  call i32 @puts(ptr %second)
  ret i32 0
}
