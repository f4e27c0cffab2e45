define float @plane(float %x, float %y, float %a, float %b, float %d) {
  %ax = fmul fast float %a, %x
  %by = fmul fast float %b, %y
  %dot = fadd fast float %ax, %by
  %distance = fsub fast float %dot, %d
  %result = fneg fast float %distance
  ret float %result
}
