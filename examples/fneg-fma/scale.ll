define <2 x float> @scale(<2 x float> %x, <2 x float> %k, <2 x float> %bias) {
  %product = call fast <2 x float> @llvm.fma.v2f32(<2 x float> %x, <2 x float> %k, <2 x float> zeroinitializer)
  %sum = fadd fast <2 x float> %product, %bias
  %negated = fneg <2 x float> %sum
  %result = fmul fast <2 x float> %negated, %k
  ret <2 x float> %result
}

declare <2 x float> @llvm.fma.v2f32(<2 x float>, <2 x float>, <2 x float>)
