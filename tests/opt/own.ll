@floored = alias float (float), ptr @root

define internal fastcc float @root(float %x) {
  %r = call float @llvm.sqrt.f32(float %x)
  ret float %r
}

define float @calls(float %x) {
  %s = call float @llvm.sqrt.f32(float %x)
  %f = call float @llvm.floor.f32(float %s)
  ret float %f
}

define float @one_zero_for_both(float %a, float %b, ptr %p) {
  %x = fsub float %a, %b
  %y = fneg nsz float %x
  store float %y, ptr %p
  %r = fdiv float -1.0, %y
  ret float %r
}

define i32 @undef_and_weights(i1 %c, i32 %a) {
  %even = mul i32 undef, 2
  %twice = mul i32 %a, 2
  %n = xor i1 %c, true
  %r = select i1 %n, i32 %even, i32 %twice, !prof !0
  ret i32 %r
}

declare float @llvm.sqrt.f32(float)
declare float @llvm.floor.f32(float)

!0 = !{!"branch_weights", i32 2000, i32 1}
