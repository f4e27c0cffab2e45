typedef int Vector __attribute__((vector_size(128)));
#define HVX(name) __builtin_HEXAGON_V6_##name##_128B

void wait_for_bias(void);

// No vector register survives a call, so the product is spilled.
void scale(const Vector *x, const Vector *gain, const Vector *bias, Vector *out) {
  Vector product = HVX(vmpy_qf32_sf)(*x, *gain);
  wait_for_bias();
  *out = HVX(vconv_sf_qf32)(HVX(vadd_qf32_mix)(product, *bias));
}
