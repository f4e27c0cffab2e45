target triple = "amdgcn-amd-amdhsa"

define float @damped(float %x, float %v, float %k, float %c) {
  %spring = fmul fast float %k, %x
  %force = call fast float @llvm.fma.f32(float %c, float %v, float %spring)
  %restoring = fneg fast float %force
  ret float %restoring
}

declare float @llvm.fma.f32(float, float, float)
