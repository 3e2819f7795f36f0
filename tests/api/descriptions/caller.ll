%pair = type { i32, [7 x i32] }

declare void @stopped(ptr, ptr, ptr)
declare void @other(ptr, ptr, i32)

define void @stop(ptr %debugger, ptr %frame) noinline {
  %return = call ptr @llvm.returnaddress(i32 0)
  call void @stopped(ptr %debugger, ptr %frame, ptr %return)
  ret void
}

define void @unoptimised(ptr %debugger, i32 %count) {
  %argument = alloca %pair
  %result = alloca %pair
  store i32 3, ptr %argument
  call void @storage(ptr sret(%pair) %result, ptr byval(%pair) %argument, ptr %debugger, i32 %count)
  ret void
}

define void @storage(ptr sret(%pair) %result, ptr byval(%pair) %by_value, ptr %debugger, i32 %count) noinline !dbg !10 {
  %plain = alloca i32
  %aligned = alloca i32, align 128
    #dbg_declare(ptr %plain, !11, !DIExpression(), !19)
    #dbg_declare(ptr %aligned, !12, !DIExpression(), !19)
    #dbg_declare(ptr %by_value, !13, !DIExpression(), !19)
    #dbg_declare(ptr %result, !14, !DIExpression(), !19)
  %variable_length = alloca i32, i32 %count
    #dbg_declare(ptr %variable_length, !15, !DIExpression(), !19)
  store i32 1, ptr %plain
  store i32 2, ptr %aligned
  store i32 4, ptr %result
  store i32 5, ptr %variable_length
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  call void @stop(ptr %debugger, ptr %frame), !dbg !19
  call void @always(ptr %debugger, ptr %frame), !dbg !DILocation(line: 13, scope: !10)
  ret void
}

define internal void @always(ptr %debugger, ptr %frame) alwaysinline !dbg !20 {
  %inner = alloca i32
    #dbg_declare(ptr %inner, !21, !DIExpression(), !29)
  store i32 6, ptr %inner
  call void @stop(ptr %debugger, ptr %frame), !dbg !29
  ret void
}

define void @optimised(ptr %debugger, i32 %number) !dbg !30 {
    #dbg_value(i32 %number, !31, !DIExpression(), !39)
    #dbg_value(i32 %number, !32, !DIExpression(), !39)
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  %next = add i32 %number, 1, !dbg !39
    #dbg_value(i32 %next, !32, !DIExpression(), !39)
  call void @stop(ptr %debugger, ptr %frame), !dbg !39
    #dbg_value(i32 poison, !32, !DIExpression(), !39)
  call void @other(ptr %debugger, ptr %frame, i32 %number), !dbg !DILocation(line: 32, scope: !30)
  call void @stop(ptr %debugger, ptr %frame), !dbg !DILocation(line: 7, scope: !40, inlinedAt: !38)
  call void @stop(ptr %debugger, ptr %frame), !dbg !DILocation(line: 7, scope: !40, inlinedAt: !37)
  ret void
}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
define void @changing(ptr %debugger, i32 %number) !dbg !50 {
entry:
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  br label %head
head:
  %round = phi i32 [0, %entry], [%next, %join]
  %last = phi i32 [5, %entry], [%round, %join]
    #dbg_value(i32 %round, !51, !DIExpression(), !59)
    #dbg_value(i32 %last, !52, !DIExpression(), !59)
    #dbg_value(i32 %next, !55, !DIExpression(), !59)
  call void @stop(ptr %debugger, ptr %frame), !dbg !59
  %is_odd = trunc i32 %round to i1
  br i1 %is_odd, label %odd, label %even
join:
  call void @stop(ptr %debugger, ptr %frame), !dbg !DILocation(line: 53, scope: !50)
  %next = add i32 %round, 1
    #dbg_value(i32 %round, !51, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !59)
  %is_done = icmp eq i32 %next, 2
  br i1 %is_done, label %end, label %head
even:
    #dbg_value(i32 poison, !52, !DIExpression(), !59)
    #dbg_value(i32 %round, !53, !DIExpression(), !59)
  br label %join
odd:
    #dbg_value(i32 %round, !53, !DIExpression(), !59)
    #dbg_value(i32 8, !54, !DIExpression(), !59)
  call void @stop(ptr %debugger, ptr %frame), !dbg !DILocation(line: 52, scope: !50)
  br label %join
end:
  call void @stop(ptr %debugger, ptr %frame), !dbg !DILocation(line: 54, scope: !50)
  ret void
}

!50 = distinct !DISubprogram(name: "changing", file: !1, line: 50, unit: !0)
!51 = !DILocalVariable(name: "round", scope: !50, type: !2)
!52 = !DILocalVariable(name: "last", scope: !50, type: !2)
!53 = !DILocalVariable(name: "same", scope: !50, type: !2)
!54 = !DILocalVariable(name: "one_sided", scope: !50, type: !2)
!55 = !DILocalVariable(name: "too_early", scope: !50, type: !2)
!59 = !DILocation(line: 51, scope: !50)

!1 = !DIFile(filename: "caller.c", directory: "/")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)

!10 = distinct !DISubprogram(name: "storage", file: !1, line: 10, unit: !0)
!11 = !DILocalVariable(name: "plain", scope: !10, type: !2)
!12 = !DILocalVariable(name: "aligned", scope: !10, type: !2)
!13 = !DILocalVariable(name: "by_value", arg: 1, scope: !10, type: !2)
!14 = !DILocalVariable(name: "result", scope: !10, type: !2)
!15 = !DILocalVariable(name: "variable_length", scope: !10, type: !2)
!19 = !DILocation(line: 12, scope: !10)

!20 = distinct !DISubprogram(name: "always", file: !1, line: 20, unit: !0)
!21 = !DILocalVariable(name: "inner", scope: !20, type: !2)
!29 = !DILocation(line: 21, scope: !20)

!30 = distinct !DISubprogram(name: "optimised", file: !1, line: 30, unit: !0)
!31 = !DILocalVariable(name: "unchanged", arg: 1, scope: !30, type: !2)
!32 = !DILocalVariable(name: "changed", scope: !30, type: !2)
!37 = !DILocation(line: 34, scope: !30)
!38 = !DILocation(line: 33, scope: !30)
!39 = !DILocation(line: 31, scope: !30)

!40 = distinct !DISubprogram(name: "early", file: !DIFile(filename: "header.h", directory: "/"), line: 6, unit: !0)
