define float @sum(float %x, i1 %again) {
entry:
  br label %loop
loop:
  %total = phi float [ 1.0, %entry ], [ %next, %loop ]
  %square = fmul contract float %x, %x
  %next = fadd contract float %square, %total
  br i1 %again, label %loop, label %done
done:
  ret float %next
}

define float @plain(float %x) {
  %y = fmul float %x, %x
  ret float %y
}

define float @flushed(float %x) "denormal-fp-math"="preserve-sign" {
  %y = fmul float %x, 1.0
  ret float %y
}

define float @left_alone(float %x) noinline optnone {
  %y = fmul float %x, 1.0
  ret float %y
}
