	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
padded:
	v_dual_add_f64 v[0:1], v[4:5], v[4:5] :: v_dual_mul_f32 v2, v15, v15
	s_endpgm
	.amdhsa_kernel padded
		.amdhsa_next_free_vgpr 17
	.end_amdhsa_kernel
high:
	s_set_vgpr_msb 0x41
	v_dual_add_f64 v[0:1], v[4:5], v[4:5] :: v_dual_mov_b32 v2, v15
	s_endpgm
	.amdhsa_kernel high
		.amdhsa_next_free_vgpr 260 + 12
	.end_amdhsa_kernel
callee:
	v_dual_add_f64 v[0:1], v[4:5], v[4:5] :: v_dual_fmac_f32 v15, v2, v3
	v_dual_add_f64 v[0:1], v[4:5], v[4:5] :: v_dual_mov_b32 v2, v9
	v_dual_add_f64 v[2:3], v[4:5], v[4:5] :: v_dual_mov_b32 v6, v3
	v_dual_mul_f32 v0, |v2|, v4 :: v_dual_add_f32 v1, v3, v5
	v_dual_fma_f32 v0, 1.5, v4, v6 :: v_dual_add_f32 v1, v3, v5
	v_dual_mov_b32 v0, v[nowhere] :: v_dual_mov_b32 v1, v3
	s_set_pc_i64 s[30:31]
