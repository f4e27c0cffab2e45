define float @repeated(float %a, float %b, i32 %k) {
entry:
  %x = fmul float %a, 3.0
  switch i32 %k, label %other [ i32 0, label %join
                                i32 1, label %join ]

other:
  %y = fmul float %b, 5.0
  br label %join

join:
  %p = phi float [ %x, %entry ], [ %y, %other ], [ %x, %entry ]
  %n = fneg float %p
  ret float %n
}
