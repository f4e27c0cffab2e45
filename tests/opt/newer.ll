define float @flushes_to_positive_zero(float %a) denormal_fpenv(ieee, float: positivezero|ieee) {
  %m = fmul float %a, f0x40400000
  %n = fneg float %m
  ret float %n
}

define <2 x float> @keeps_signs(<2 x float> %a) denormal_fpenv(preservesign) {
  %m = fmul <2 x float> %a, splat (float f0x40400000)
  %n = fneg <2 x float> %m
  ret <2 x float> %n
}

define <2 x half> @lanes(<2 x half> %a) {
  %m = fmul <2 x half> %a, <half +inf, half poison>
  %n = fneg <2 x half> %m
  ret <2 x half> %n
}

!llvm.ident = !{!0}
!0 = !{!"clang version 23.0.0git"}
