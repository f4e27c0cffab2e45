; RUN: llc -mtriple=amdgcn-- -mcpu=hawaii < %s

define <2 x float> @loop(<2 x float> %v0, <2 x float> %v1, <2 x float> %v3, <2 x float> %v6) "no-signed-zeros-fp-math"="true" {
  %v2 = fneg <2 x float> %v1
  %v4 = fneg <2 x float> %v3
  %v5 = call <2 x float> @llvm.fma.v2f32(<2 x float> %v0, <2 x float> %v2, <2 x float> %v4)
  %v7 = fmul <2 x float> %v5, %v6
  ret <2 x float> %v7
}

declare <2 x float> @llvm.fma.v2f32(<2 x float>, <2 x float>, <2 x float>)
