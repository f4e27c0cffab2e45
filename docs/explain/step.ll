define float @step(float %a, float %b, float %c, ptr %out) {
  %product = fmul contract float %a, %b
  %shared = fadd contract float %product, %c
  store float %shared, ptr %out
  %sum = call float @llvm.fma.f32(float %product, float %product, float %a)
  %negated = fneg float %sum
  %scaled = fmul float %negated, 2.5
  ret float %scaled
}
