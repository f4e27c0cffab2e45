define float @records(float %a, float %b) !dbg !3 {
  %up = fneg float %a, !dbg !7
  %floor = tail call float @llvm.floor.f32(float %up), !dbg !7
    #dbg_value(float %floor, !5, !DIExpression(), !7)
  %down = fneg float %floor, !dbg !8
    #dbg_value(!DIArgList(float %down, float %floor), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !8)
  %ratio = fdiv float 3.0, %b, !dbg !7, !fpmath !9
    #dbg_value(float %ratio, !5, !DIExpression(), !7)
  %minus = fneg float %ratio, !dbg !8
    #dbg_value(float %minus, !5, !DIExpression(), !8)
  call void @use(float %down, float %minus), !dbg !8
  ret float %minus, !dbg !8
}

declare float @llvm.floor.f32(float)
declare void @use(float, float)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "records", file: !1, type: !4, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "x", scope: !3, type: !6)
!6 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!7 = !DILocation(line: 1, scope: !3)
!8 = !DILocation(line: 2, scope: !3)
!9 = !{float 2.5}
