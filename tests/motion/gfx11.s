	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, v3, v5
	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v8, v3, v5
	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, v6, v5
	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, v3, v4
	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, v3, s5
	v_dual_fmac_f32 v0, v2, v4 :: v_dual_fmamk_f32 v1, v3, 1.5, v6
	v_dual_mul_f32 v0, 1.5, v4 :: v_dual_add_f32 v1, 2.5, v5
	v_dual_cndmask_b32 v0, s0, v4 :: v_dual_add_f32 v1, s1, v5
	v_dual_and_b32 v0, v2, v4 :: v_dual_add_f32 v1, v3, v5
	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, v8, v5
	v_dual_mul_f32 v0, v2, v4 :: v_dual_add_f32 v1, s0, v0
