; Syntax that a reader could trip over. Each function has two negations that cancel.

%0 = type { float, i32 }
%x = type { float }

@targets = global ptr blockaddress(@implicit_numbers, %6)

declare float @callee(float)
declare i32 @personality(...)

define float @"quoted name"(float %"a b") {
"the entry":
  %"minus a" = fneg float %"a b"
  %r = fneg float %"minus a" ; gone with its comment
  ret float %"r"
}

define float @one_line(float %a) { %n = fneg float %a %r = fneg float %n ret float %r }

define float @types_named_like_values(float, ptr %p) {
  %x = fneg float %0
  %2 = fneg float %x
  %slot = alloca %x
  %field = getelementptr %0, ptr %p, i32 0, i32 0
  %pair = insertvalue %0 poison, float %2, 0
  %old = atomicrmw fadd ptr %field, float %2 monotonic
  store i64 add (i64 ptrtoint (ptr @targets to i64), i64 1), ptr %slot
  ret float %2
}

define float @implicit_numbers(float, i1) {
  %3 = fneg float %0
  fneg float %3
  call float @callee(float %4)
  br label %6

6:                                                ; preds = %2
  %7 = phi float [ %5, %2 ]
  ret float %7
}

define float @several_lines(float %a, i32 %k) personality ptr @personality {
entry:
  %n = fneg float %a
  %r = fneg float %n
  %v = invoke float @callee(float %r) [ "deopt"(float %r) ]
          to label %choose unwind label %pad

choose:
  switch i32 %k, label %join [
    i32 0, label %join
    i32 1, label %pad.end
  ]

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  br label %pad.end

pad.end:
  br label %join

join:
  %p = phi float [ %r, %choose ], [ %r, %choose ], [ 1.0, %pad.end ]
  ret float %p
}

define float @unreachable_code(float %a) {
entry:
  %n = fneg float %a
  %r = fneg float %n
  ret float %r

never:
  %itself = fneg float %itself
  %sum = fadd float %itself, %r
  br label %never
}

define float @use_lists(float %a) {
  %n = fneg float %a
  %r = fneg float %n
  %s = fmul float %r, %a
  ret float %s

  uselistorder float %a, { 1, 0 }
}
