define float @f(float %a, float %b) {
  %m = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
  %n = fneg float %m
  ret float %n
}
