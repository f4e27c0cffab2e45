target triple = "amdgcn-amd-amdhsa"

define float @has_fast_fma(float %a, float %b, float %c) #0 {
  %m = fmul contract float %a, %b
  %s = fadd contract float %m, %c
  ret float %s
}

define float @has_it_too(float %0, float %1, float %2) #0 {
  %4 = fmul contract float %0, %1
  %5 = fsub contract float %2, %4
  ret float %5
}

define float @has_slow_fma(float %a, float %b, float %c) "target-cpu"="fiji" {
  %m = fmul contract float %a, %b
  %s = fadd contract float %m, %c
  ret float %s
}

define float @from_the_future(float %a) "target-cpu"="gfx9999" {
  %m = fmul float %a, 2.0
  %n = fneg float %m
  ret float %n
}

attributes #0 = { "target-cpu"="gfx1030" "target-features"="+unheard-of" }
