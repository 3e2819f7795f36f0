; ModuleID = 'described.bc'
source_filename = "described.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%struct.Link = type { ptr, %union.anon, ptr }
%union.anon = type { [2 x [2 x double]] }
%class.Array = type { ptr, [2 x i64], i64, %struct.Base.base }
%struct.Base.base = type <{ ptr, i8 }>

$_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEEC1Ev = comdat any

$_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv = comdat any

$_ZN4BaseC2Ev = comdat any

$_ZTv0_n24_N5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv = comdat any

$_ZN4Base4sizeEv = comdat any

$_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE = comdat any

$_ZTT5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE = comdat any

$_ZTV4Base = comdat any

@_ZN5outer2v17counterE = dso_local global i32 4, align 4, !dbg !0
@_ZZ7measureE5calls = internal global i32 0, align 4, !dbg !6
@_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE = linkonce_odr dso_local unnamed_addr constant { [4 x ptr], [4 x ptr] } { [4 x ptr] [ptr inttoptr (i64 32 to ptr), ptr null, ptr null, ptr @_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv], [4 x ptr] [ptr inttoptr (i64 -32 to ptr), ptr inttoptr (i64 -32 to ptr), ptr null, ptr @_ZTv0_n24_N5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv] }, comdat, align 8, !dbg !57
@_ZTT5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE = linkonce_odr dso_local unnamed_addr constant [2 x ptr] [ptr getelementptr inbounds inrange(-24, 8) ({ [4 x ptr], [4 x ptr] }, ptr @_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE, i32 0, i32 0, i32 3), ptr getelementptr inbounds inrange(-24, 8) ({ [4 x ptr], [4 x ptr] }, ptr @_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE, i32 0, i32 1, i32 3)], comdat, align 8
@_ZTV4Base = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr null, ptr @_ZN4Base4sizeEv] }, comdat, align 8, !dbg !82

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define dso_local i32 @measure(i32 noundef %0, ptr noundef byval(%struct.Link) align 8 %1) #0 !dbg !8 {
  %3 = alloca i32, align 4
  %4 = alloca i32, align 4
  %5 = alloca ptr, align 8
  %6 = alloca i64, align 8
  %7 = alloca %class.Array, align 8
  store i32 %0, ptr %4, align 4
    #dbg_declare(ptr %4, !95, !DIExpression(), !96)
    #dbg_declare(ptr %1, !97, !DIExpression(), !98)
  %8 = load i32, ptr %4, align 4, !dbg !99
  %9 = zext i32 %8 to i64, !dbg !100
  %10 = call ptr @llvm.stacksave.p0(), !dbg !100
  store ptr %10, ptr %5, align 8, !dbg !100
  %11 = alloca i32, i64 %9, align 16, !dbg !100
  store i64 %9, ptr %6, align 8, !dbg !100
    #dbg_declare(ptr %6, !101, !DIExpression(), !103)
    #dbg_declare(ptr %11, !104, !DIExpression(), !108)
    #dbg_declare(ptr %7, !109, !DIExpression(), !111)
  call void @_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEEC1Ev(ptr noundef nonnull align 8 dereferenceable(32) %7) #3, !dbg !111
  %12 = call noundef i32 @_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv(ptr noundef nonnull align 8 dereferenceable(32) %7), !dbg !112
  store i32 %12, ptr %3, align 4
    #dbg_declare(ptr %3, !113, !DIExpression(), !117)
  %13 = load i32, ptr %3, align 4, !dbg !119
  %14 = load i32, ptr %3, align 4, !dbg !120
  %15 = add nsw i32 %13, %14, !dbg !121
  %16 = getelementptr inbounds i32, ptr %11, i64 0, !dbg !122
  store i32 %15, ptr %16, align 16, !dbg !123
  %17 = getelementptr inbounds i32, ptr %11, i64 0, !dbg !124
  %18 = load i32, ptr %17, align 16, !dbg !124
  %19 = load i32, ptr @_ZZ7measureE5calls, align 4, !dbg !125
  %20 = add nsw i32 %19, 1, !dbg !125
  store i32 %20, ptr @_ZZ7measureE5calls, align 4, !dbg !125
  %21 = add nsw i32 %18, %19, !dbg !126
  %22 = add nsw i32 %21, -9, !dbg !127
  %23 = load ptr, ptr %5, align 8, !dbg !128
  call void @llvm.stackrestore.p0(ptr %23), !dbg !128
  ret i32 %22, !dbg !128
}

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare ptr @llvm.stacksave.p0() #1

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEEC1Ev(ptr noundef nonnull align 8 dereferenceable(32) %0) unnamed_addr #0 comdat align 2 !dbg !129 {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8
    #dbg_declare(ptr %2, !133, !DIExpression(), !135)
  %3 = load ptr, ptr %2, align 8
  %4 = getelementptr inbounds i8, ptr %3, i64 32, !dbg !136
  call void @_ZN4BaseC2Ev(ptr noundef nonnull align 8 dereferenceable(9) %4) #3, !dbg !136
  store ptr getelementptr inbounds inrange(-24, 8) ({ [4 x ptr], [4 x ptr] }, ptr @_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE, i32 0, i32 0, i32 3), ptr %3, align 8, !dbg !136
  %5 = getelementptr inbounds i8, ptr %3, i64 32, !dbg !136
  store ptr getelementptr inbounds inrange(-24, 8) ({ [4 x ptr], [4 x ptr] }, ptr @_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE, i32 0, i32 1, i32 3), ptr %5, align 8, !dbg !136
  ret void, !dbg !136
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local noundef i32 @_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv(ptr noundef nonnull align 8 dereferenceable(32) %0) unnamed_addr #0 comdat align 2 !dbg !137 {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8
    #dbg_declare(ptr %2, !138, !DIExpression(), !139)
  %3 = load ptr, ptr %2, align 8
  ret i32 2, !dbg !140
}

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare void @llvm.stackrestore.p0(ptr) #1

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local void @_ZN4BaseC2Ev(ptr noundef nonnull align 8 dereferenceable(9) %0) unnamed_addr #0 comdat align 2 !dbg !141 {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8
    #dbg_declare(ptr %2, !145, !DIExpression(), !147)
  %3 = load ptr, ptr %2, align 8
  store ptr getelementptr inbounds inrange(-16, 8) ({ [3 x ptr] }, ptr @_ZTV4Base, i32 0, i32 0, i32 2), ptr %3, align 8, !dbg !148
  ret void, !dbg !148
}

; Function Attrs: noinline nounwind optnone uwtable
define linkonce_odr dso_local noundef i32 @_ZTv0_n24_N5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv(ptr noundef %0) unnamed_addr #2 comdat align 2 !dbg !149 {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8
  %3 = load ptr, ptr %2, align 8, !dbg !151
  %4 = load ptr, ptr %3, align 8, !dbg !151
  %5 = getelementptr inbounds i8, ptr %4, i64 -24, !dbg !151
  %6 = load i64, ptr %5, align 8, !dbg !151
  %7 = getelementptr inbounds i8, ptr %3, i64 %6, !dbg !151
  %8 = tail call noundef i32 @_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv(ptr noundef nonnull align 8 dereferenceable(32) %7), !dbg !151
  ret i32 %8, !dbg !151
}

; Function Attrs: mustprogress noinline nounwind optnone uwtable
define linkonce_odr dso_local noundef i32 @_ZN4Base4sizeEv(ptr noundef nonnull align 8 dereferenceable(9) %0) unnamed_addr #0 comdat align 2 !dbg !152 {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8
    #dbg_declare(ptr %2, !153, !DIExpression(), !154)
  %3 = load ptr, ptr %2, align 8
  ret i32 0, !dbg !155
}

attributes #0 = { mustprogress noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind willreturn }
attributes #2 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!32}
!llvm.module.flags = !{!88, !89, !90, !91, !92, !93, !94}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "counter", linkageName: "_ZN5outer2v17counterE", scope: !2, file: !4, line: 4, type: !5, isLocal: false, isDefinition: true)
!2 = !DINamespace(name: "v1", scope: !3, exportSymbols: true)
!3 = !DINamespace(name: "outer", scope: null)
!4 = !DIFile(filename: "described.cpp", directory: ".", checksumkind: CSK_MD5, checksum: "320276d2b26bd627cf43a8bb8e17a443")
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DIGlobalVariableExpression(var: !7, expr: !DIExpression())
!7 = distinct !DIGlobalVariable(name: "calls", scope: !8, file: !4, line: 37, type: !5, isLocal: true, isDefinition: true)
!8 = distinct !DISubprogram(name: "measure", scope: !4, file: !4, line: 36, type: !9, scopeLine: 36, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !32, retainedNodes: !87)
!9 = !DISubroutineType(types: !10)
!10 = !{!5, !5, !11}
!11 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Link", file: !4, line: 25, size: 384, flags: DIFlagTypePassByValue, elements: !12, identifier: "_ZTS4Link")
!12 = !{!13, !15, !28}
!13 = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !11, file: !4, line: 26, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !11, size: 64)
!15 = !DIDerivedType(tag: DW_TAG_member, scope: !11, file: !4, line: 27, baseType: !16, size: 256, offset: 64)
!16 = distinct !DICompositeType(tag: DW_TAG_union_type, scope: !11, file: !4, line: 27, size: 256, flags: DIFlagExportSymbols | DIFlagTypePassByValue, elements: !17, identifier: "_ZTSN4LinkUt_E")
!17 = !{!18, !23}
!18 = !DIDerivedType(tag: DW_TAG_member, name: "name", scope: !16, file: !4, line: 28, baseType: !19, size: 64)
!19 = !DIDerivedType(tag: DW_TAG_typedef, name: "Name", file: !4, line: 10, baseType: !20)
!20 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !21, size: 64)
!21 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !22)
!22 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "weights", scope: !16, file: !4, line: 29, baseType: !24, size: 256)
!24 = !DICompositeType(tag: DW_TAG_array_type, baseType: !25, size: 256, elements: !26)
!25 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!26 = !{!27, !27}
!27 = !DISubrange(count: 2)
!28 = !DIDerivedType(tag: DW_TAG_member, name: "print", scope: !11, file: !4, line: 31, baseType: !29, size: 64, offset: 320)
!29 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !30, size: 64)
!30 = !DISubroutineType(types: !31)
!31 = !{!5, !19, null}
!32 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !4, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, enums: !33, retainedTypes: !39, globals: !56, imports: !85, splitDebugInlining: false, nameTableKind: None)
!33 = !{!34}
!34 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Level", file: !4, line: 9, baseType: !35, size: 64, flags: DIFlagEnumClass, elements: !36, identifier: "_ZTS5Level")
!35 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!36 = !{!37, !38}
!37 = !DIEnumerator(name: "low", value: -5)
!38 = !DIEnumerator(name: "high", value: 7)
!39 = !{!40}
!40 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Base", file: !4, line: 12, size: 128, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !41, vtableHolder: !40, identifier: "_ZTS4Base")
!41 = !{!42, !47, !49, !51, !52}
!42 = !DIDerivedType(tag: DW_TAG_member, name: "_vptr$Base", scope: !4, file: !4, baseType: !43, size: 64, flags: DIFlagArtificial)
!43 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !44, size: 64)
!44 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "__vtbl_ptr_type", baseType: !45, size: 64)
!45 = !DISubroutineType(types: !46)
!46 = !{!5}
!47 = !DIDerivedType(tag: DW_TAG_variable, name: "limit", scope: !40, file: !4, line: 14, baseType: !48, flags: DIFlagStaticMember, extraData: i32 -9)
!48 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !5)
!49 = !DIDerivedType(tag: DW_TAG_member, name: "flag", scope: !40, file: !4, line: 15, baseType: !50, size: 1, offset: 64, flags: DIFlagBitField, extraData: i64 64)
!50 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
!51 = !DIDerivedType(tag: DW_TAG_member, name: "mode", scope: !40, file: !4, line: 15, baseType: !50, size: 3, offset: 65, flags: DIFlagBitField, extraData: i64 64)
!52 = !DISubprogram(name: "size", linkageName: "_ZN4Base4sizeEv", scope: !40, file: !4, line: 13, type: !53, scopeLine: 13, containingType: !40, virtualIndex: 0, flags: DIFlagPrototyped, spFlags: DISPFlagVirtual)
!53 = !DISubroutineType(types: !54)
!54 = !{!5, !55}
!55 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !40, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!56 = !{!0, !6, !57, !82}
!57 = !DIGlobalVariableExpression(var: !58, expr: !DIExpression())
!58 = distinct !DIGlobalVariable(name: "_vtable$", linkageName: "_ZTV5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE", scope: !32, file: !4, type: !59, isLocal: false, isDefinition: true, declaration: !60, align: 64)
!59 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
!60 = !DIDerivedType(tag: DW_TAG_variable, name: "_vtable$", scope: !61, file: !4, baseType: !59, flags: DIFlagArtificial | DIFlagStaticMember)
!61 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "Array<Level, 2, &outer::counter, char>", file: !4, line: 18, size: 384, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !62, vtableHolder: !61, templateParams: !74, identifier: "_ZTS5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE")
!62 = !{!63, !64, !65, !68, !70}
!63 = !DIDerivedType(tag: DW_TAG_inheritance, scope: !61, baseType: !40, offset: 24, flags: DIFlagPublic | DIFlagVirtual, extraData: i32 0)
!64 = !DIDerivedType(tag: DW_TAG_member, name: "_vptr$Array", scope: !4, file: !4, baseType: !43, size: 64, flags: DIFlagArtificial)
!65 = !DIDerivedType(tag: DW_TAG_member, name: "items", scope: !61, file: !4, line: 21, baseType: !66, size: 128, offset: 64, flags: DIFlagPublic)
!66 = !DICompositeType(tag: DW_TAG_array_type, baseType: !34, size: 128, elements: !67)
!67 = !{!27}
!68 = !DIDerivedType(tag: DW_TAG_member, name: "field", scope: !61, file: !4, line: 22, baseType: !69, size: 64, offset: 192, flags: DIFlagPublic)
!69 = !DIDerivedType(tag: DW_TAG_ptr_to_member_type, baseType: !50, size: 64, extraData: !40)
!70 = !DISubprogram(name: "size", linkageName: "_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv", scope: !61, file: !4, line: 20, type: !71, scopeLine: 20, containingType: !61, virtualIndex: 0, flags: DIFlagPublic | DIFlagPrototyped, spFlags: DISPFlagVirtual)
!71 = !DISubroutineType(types: !72)
!72 = !{!5, !73}
!73 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !61, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!74 = !{!75, !76, !77, !79}
!75 = !DITemplateTypeParameter(name: "T", type: !34)
!76 = !DITemplateValueParameter(name: "N", type: !5, value: i32 2)
!77 = !DITemplateValueParameter(name: "P", type: !78, value: ptr @_ZN5outer2v17counterE)
!78 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !5, size: 64)
!79 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_parameter_pack, name: "Rest", value: !80)
!80 = !{!81}
!81 = !DITemplateTypeParameter(type: !22)
!82 = !DIGlobalVariableExpression(var: !83, expr: !DIExpression())
!83 = distinct !DIGlobalVariable(name: "_vtable$", linkageName: "_ZTV4Base", scope: !32, file: !4, type: !59, isLocal: false, isDefinition: true, declaration: !84, align: 64)
!84 = !DIDerivedType(tag: DW_TAG_variable, name: "_vtable$", scope: !40, file: !4, baseType: !59, flags: DIFlagPrivate | DIFlagArtificial | DIFlagStaticMember)
!85 = !{!86}
!86 = !DIImportedEntity(tag: DW_TAG_imported_declaration, scope: !32, entity: !1, file: !4, line: 7)
!87 = !{}
!88 = !{i32 7, !"Dwarf Version", i32 5}
!89 = !{i32 2, !"Debug Info Version", i32 3}
!90 = !{i32 1, !"wchar_size", i32 4}
!91 = !{i32 8, !"PIC Level", i32 2}
!92 = !{i32 7, !"PIE Level", i32 2}
!93 = !{i32 7, !"uwtable", i32 2}
!94 = !{i32 7, !"frame-pointer", i32 2}
!95 = !DILocalVariable(name: "count", arg: 1, scope: !8, file: !4, line: 36, type: !5)
!96 = !DILocation(line: 36, column: 28, scope: !8)
!97 = !DILocalVariable(name: "link", arg: 2, scope: !8, file: !4, line: 36, type: !11)
!98 = !DILocation(line: 36, column: 40, scope: !8)
!99 = !DILocation(line: 38, column: 17, scope: !8)
!100 = !DILocation(line: 38, column: 5, scope: !8)
!101 = !DILocalVariable(name: "__vla_expr0", scope: !8, type: !102, flags: DIFlagArtificial)
!102 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!103 = !DILocation(line: 0, scope: !8)
!104 = !DILocalVariable(name: "lengths", scope: !8, file: !4, line: 38, type: !105)
!105 = !DICompositeType(tag: DW_TAG_array_type, baseType: !5, elements: !106)
!106 = !{!107}
!107 = !DISubrange(count: !101)
!108 = !DILocation(line: 38, column: 9, scope: !8)
!109 = !DILocalVariable(name: "array", scope: !110, file: !4, line: 40, type: !61)
!110 = distinct !DILexicalBlock(scope: !8, file: !4, line: 39, column: 5)
!111 = !DILocation(line: 40, column: 41, scope: !110)
!112 = !DILocation(line: 41, column: 34, scope: !110)
!113 = !DILocalVariable(name: "x", arg: 1, scope: !114, file: !4, line: 34, type: !5)
!114 = distinct !DISubprogram(name: "twice", linkageName: "_ZL5twicei", scope: !4, file: !4, line: 34, type: !115, scopeLine: 34, flags: DIFlagPrototyped, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition, unit: !32, retainedNodes: !87)
!115 = !DISubroutineType(types: !116)
!116 = !{!5, !5}
!117 = !DILocation(line: 34, column: 60, scope: !114, inlinedAt: !118)
!118 = distinct !DILocation(line: 41, column: 22, scope: !110)
!119 = !DILocation(line: 34, column: 72, scope: !114, inlinedAt: !118)
!120 = !DILocation(line: 34, column: 76, scope: !114, inlinedAt: !118)
!121 = !DILocation(line: 34, column: 74, scope: !114, inlinedAt: !118)
!122 = !DILocation(line: 41, column: 9, scope: !110)
!123 = !DILocation(line: 41, column: 20, scope: !110)
!124 = !DILocation(line: 43, column: 12, scope: !8)
!125 = !DILocation(line: 43, column: 30, scope: !8)
!126 = !DILocation(line: 43, column: 23, scope: !8)
!127 = !DILocation(line: 43, column: 33, scope: !8)
!128 = !DILocation(line: 44, column: 1, scope: !8)
!129 = distinct !DISubprogram(name: "Array", linkageName: "_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEEC1Ev", scope: !61, file: !4, line: 18, type: !130, scopeLine: 18, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !32, declaration: !132, retainedNodes: !87)
!130 = !DISubroutineType(types: !131)
!131 = !{null, !73}
!132 = !DISubprogram(name: "Array", linkageName: "_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEEC4Ev", scope: !61, type: !130, flags: DIFlagPublic | DIFlagArtificial | DIFlagPrototyped, spFlags: 0)
!133 = !DILocalVariable(name: "this", arg: 1, scope: !129, type: !134, flags: DIFlagArtificial | DIFlagObjectPointer)
!134 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !61, size: 64)
!135 = !DILocation(line: 0, scope: !129)
!136 = !DILocation(line: 18, column: 56, scope: !129)
!137 = distinct !DISubprogram(name: "size", linkageName: "_ZN5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv", scope: !61, file: !4, line: 20, type: !71, scopeLine: 20, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !32, declaration: !70, retainedNodes: !87)
!138 = !DILocalVariable(name: "this", arg: 1, scope: !137, type: !134, flags: DIFlagArtificial | DIFlagObjectPointer)
!139 = !DILocation(line: 0, scope: !137)
!140 = !DILocation(line: 20, column: 27, scope: !137)
!141 = distinct !DISubprogram(name: "Base", linkageName: "_ZN4BaseC2Ev", scope: !40, file: !4, line: 12, type: !142, scopeLine: 12, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !32, declaration: !144, retainedNodes: !87)
!142 = !DISubroutineType(types: !143)
!143 = !{null, !55}
!144 = !DISubprogram(name: "Base", linkageName: "_ZN4BaseC4Ev", scope: !40, type: !142, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: 0)
!145 = !DILocalVariable(name: "this", arg: 1, scope: !141, type: !146, flags: DIFlagArtificial | DIFlagObjectPointer)
!146 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !40, size: 64)
!147 = !DILocation(line: 0, scope: !141)
!148 = !DILocation(line: 12, column: 8, scope: !141)
!149 = distinct !DISubprogram(linkageName: "_ZTv0_n24_N5ArrayI5LevelLi2EXadL_ZN5outer2v17counterEEEJcEE4sizeEv", scope: !4, file: !4, line: 20, type: !150, flags: DIFlagArtificial | DIFlagThunk, spFlags: DISPFlagDefinition, unit: !32)
!150 = !DISubroutineType(types: !87)
!151 = !DILocation(line: 0, scope: !149)
!152 = distinct !DISubprogram(name: "size", linkageName: "_ZN4Base4sizeEv", scope: !40, file: !4, line: 13, type: !53, scopeLine: 13, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !32, declaration: !52, retainedNodes: !87)
!153 = !DILocalVariable(name: "this", arg: 1, scope: !152, type: !146, flags: DIFlagArtificial | DIFlagObjectPointer)
!154 = !DILocation(line: 0, scope: !152)
!155 = !DILocation(line: 13, column: 26, scope: !152)
