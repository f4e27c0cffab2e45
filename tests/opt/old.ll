; As LLVM 11 wrote it: typed pointers, debug intrinsics, no gaps in numbers, and no poison.

define float @old(float* %0, i1 %1) {
  %3 = load float, float* %0
  %4 = fneg float %3
  call void @llvm.dbg.value(metadata float %4, metadata !1, metadata !DIExpression())
  %5 = fneg float %4
  br i1 %1, label %6, label %8

6:                                                ; preds = %2
  %7 = fadd float %5, %3
  br label %8

8:                                                ; preds = %6, %2
  %9 = phi float [ %7, %6 ], [ %5, %2 ]
  ret float %9
}

declare void @llvm.dbg.value(metadata, metadata, metadata)

!llvm.ident = !{!0}

!0 = !{!"clang version 11.1.0"}
!1 = !{}
