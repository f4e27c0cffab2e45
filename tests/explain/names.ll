define float @"<b>\22&"(float %"a\N") {
  %"</script>" = fneg float %"a\N"
  %"<img src=x>" = fmul float %"</script>", 2.0
  ret float %"<img src=x>"
}
