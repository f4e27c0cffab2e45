//! One expression in every kind of dump gets one rewrite.

use pretty_assertions::assert_eq;

use super::opt;

/// Each `-` line is only in the input, and each `+` line only in the output.
#[track_caller]
fn check(name: &str, change: &str) {
    let side = |dropped: char| -> String {
        let lines = change.lines().skip(1).filter(|line| !line.starts_with(dropped));
        lines.flat_map(|line| [line.get(1..).unwrap_or(""), "\n"]).collect()
    };
    assert_eq!(opt(name, &side('+')).unwrap(), side('-'));
}

#[test]
fn expression() {
    check(
        "a.expr",
        "
-(fneg (fmul %a, 3.0))
+(fmul %a, -3.0)",
    );
}

#[test]
fn llvm_ir() {
    check(
        "a.ll",
        "
 define float @f(float %a) {
-  %m = fmul float %a, 3.000000e+00
-  %n = fneg float %m
+  %n = fmul float %a, -3.000000e+00
   ret float %n
 }",
    );
}

#[test]
fn generic_mir() {
    check(
        "a.mir",
        "
 ---
 name: f
 body: |
   bb.0:
     %0:_(s32) = COPY $vgpr0
-    %1:_(s32) = G_FCONSTANT float 3.000000e+00
-    %2:_(s32) = G_FMUL %0, %1
-    %3:_(s32) = G_FNEG %2
+    %4:_(s32) = G_FCONSTANT float -3.000000e+00
+    %3:_(s32) = G_FMUL %0, %4
     $vgpr0 = COPY %3(s32)
 ...",
    );
}

#[test]
fn selection_dag() {
    check(
        "a.dag",
        "
 t2: f32,ch = CopyFromReg t0, Register:f32 %0
-t4: f32 = fmul t2, ConstantFP:f32<3.000000e+00>
-t5: f32 = fneg t4
+t5: f32 = fmul t2, ConstantFP:f32<-3.000000e+00>
 t7: ch = CopyToReg t0, Register:f32 $vgpr0, t5",
    );
}

#[test]
fn selected_mir() {
    check(
        "a.mir",
        "
 ---
 name: f
 body: |
   bb.0:
     %0:vgpr_32 = COPY $vgpr0
-    %1:vgpr_32 = V_MUL_F32_e32 1077936128, %0, implicit $mode, implicit $exec
-    %2:vgpr_32 = V_XOR_B32_e32 -2147483648, %1, implicit $exec
-    $vgpr0 = COPY %2
+    %3:vgpr_32 = V_MUL_F32_e64 0, %0, 0, -1069547520, 0, 0, implicit $mode, implicit $exec
+    $vgpr0 = COPY %3
 ...",
    );
}
