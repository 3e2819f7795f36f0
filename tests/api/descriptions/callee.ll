declare void @stop(ptr, ptr)

define void @other(ptr %debugger, ptr %frame, i32 %number) !dbg !3 {
    #dbg_value(i32 %number, !4, !DIExpression(), !5)
  call void @stop(ptr %debugger, ptr %frame), !dbg !5
  ret void
}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "callee.c", directory: "/")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = distinct !DISubprogram(name: "other", file: !1, line: 1, unit: !0)
!4 = !DILocalVariable(name: "passed", arg: 1, scope: !3, type: !2)
!5 = !DILocation(line: 2, scope: !3)
