; Edges that have no room for a new instruction: out of an invoke, and into and out of a catchswitch.

declare float @callee(float)
declare i32 @__CxxFrameHandler3(...)

define float @funclets(float %a, float %b) personality ptr @__CxxFrameHandler3 {
entry:
  %x = fmul nsz float %a, 3.0
  %first = invoke float @callee(float %x) to label %next unwind label %dispatch

next:
  %y = fsub nsz float %first, %b
  %second = invoke float @callee(float %y) to label %join unwind label %dispatch

dispatch:
  %thrown = phi nsz float [ %x, %entry ], [ %y, %next ]
  %switch = catchswitch within none [label %handler] unwind label %cleanup

handler:
  %caught = phi nsz float [ %thrown, %dispatch ]
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  %z = fmul nsz float %caught, %thrown
  catchret from %pad to label %join

cleanup:
  %left = phi nsz float [ %thrown, %dispatch ]
  %token = cleanuppad within none []
  %w = fadd nsz float %left, %thrown
  %ignored = call float @callee(float %w) [ "funclet"(token %token) ]
  cleanupret from %token unwind to caller

join:
  %p = phi nsz float [ %second, %next ], [ %z, %handler ]
  %n = fneg nsz float %p
  ret float %n
}

define float @landing_pad(float %a, float %b) personality ptr @__CxxFrameHandler3 {
entry:
  %x = fmul nsz float %a, 3.0
  %first = invoke float @callee(float %x) to label %next unwind label %pad

next:
  %y = fsub nsz float %first, %b
  %second = invoke float @callee(float %y) to label %done unwind label %pad

pad:
  %p = phi nsz float [ %x, %entry ], [ %y, %next ]
  %exception = landingpad { ptr, i32 } cleanup
  br label %done

done:
  %q = phi nsz float [ %y, %next ], [ %p, %pad ]
  %n = fneg nsz float %q
  %tail = musttail call float @funclets(float %n, float %q)
  ret float %tail
}
