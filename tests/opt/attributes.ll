; A negation can move into a sum only where the sign of zero does not matter.

define float @plain(float %a, float %b) {
  %d = fsub float %a, %b
  %n = fneg float %d
  ret float %n
}

define float @by_group(float %a, float %b) #0 {
  %d = fsub float %a, %b
  %n = fneg float %d
  ret float %n
}

define float @inline(float %a, float %b) "no-signed-zeros-fp-math"="true" {
  %d = fsub float %a, %b
  %n = fneg float %d
  ret float %n
}

define float @switched_off(float %a, float %b) "no-signed-zeros-fp-math"="false" {
  %d = fsub float %a, %b
  %n = fneg float %d
  ret float %n
}

define float @strict(float %a, float %b) #0 strictfp {
  %d = fsub float %a, %b
  %n = fneg float %d
  ret float %n
}

define float @unoptimised(float %a, float %b) #0 noinline optnone {
  %d = fsub float %a, %b
  %n = fneg float %d
  ret float %n
}

; Flushing to +0 does not commute with negation.
define float @flushes_to_positive_zero(float %a) "denormal-fp-math-f32"="positive-zero,ieee" {
  %m = fmul float %a, 3.0
  %n = fneg float %m
  ret float %n
}

define double @flushes_only_floats(double %a) "denormal-fp-math-f32"="positive-zero" {
  %m = fmul double %a, 3.0
  %n = fneg double %m
  ret double %n
}

; The attribute makes poison of a NaN, and the call's flags do not.
define float @poisons_nan(float %a) {
  %n = fneg float %a
  %f = call float @llvm.fabs.f32(float nofpclass(nan) %n)
  ret float %f
}

define float @has_nnan_anyway(float %a) {
  %n = fneg float %a
  %f = tail call nnan float @llvm.fabs.f32(float noundef nofpclass(nan) %n)
  ret float %f
}

define float @has_bundle(float %a) {
  %n = fneg float %a
  %f = call float @llvm.fabs.f32(float %n) [ "tag"(i32 0) ]
  ret float %f
}

declare float @llvm.fabs.f32(float)

attributes #0 = { nounwind "no-signed-zeros-fp-math"="true" }
