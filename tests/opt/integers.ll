define i32 @scaled(i32 %x) {
  %a = add nsw i32 %x, 0
  %b = mul i32 %a, 8
  ret i32 %b
}
