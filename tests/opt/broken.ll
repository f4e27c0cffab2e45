define float @missing_comma(float %a) {
  %n = fadd float %a %a
  ret float %n
}

define float @undefined(float %a) {
  %n = fneg float %b
  ret float %n
}

define float @twice(float %a) {
  %a = fneg float 1.0
  ret float %a
}

define float @no_such_block(float %a) {
  br label %nowhere
}

define float @no_terminator(float %a) {
  %n = fneg float %a
}

define i32 @cut_short(i32 %a) {
  %n = add i32 %a,
