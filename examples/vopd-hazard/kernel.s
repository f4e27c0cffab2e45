	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 6
	.text
	.globl	mixed                           ; -- Begin function mixed
	.p2align	8
	.type	mixed,@function
mixed:                                  ; @mixed
; %bb.0:                                ; %entry
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	s_clause 0x1
	s_load_b128 s[8:11], s[4:5], 0x0
	s_load_b32 s0, s[4:5], 0x10
	v_and_b32_e32 v14, 0x3ff, v0
	s_mov_b32 s1, 0
	v_mov_b32_e32 v7, 0
	s_wait_kmcnt 0x0
	s_clause 0x6
	global_load_b64 v[0:1], v14, s[8:9] scale_offset
	global_load_b64 v[2:3], v14, s[8:9] offset:2048 scale_offset
	global_load_b32 v10, v14, s[10:11] scale_offset
	global_load_b32 v12, v14, s[10:11] offset:1024 scale_offset
	global_load_b64 v[4:5], v14, s[8:9] offset:4096 scale_offset
	global_load_b32 v13, v14, s[10:11] offset:2048 scale_offset
	global_load_b32 v11, v14, s[10:11] offset:3072 scale_offset
	v_lshlrev_b32_e32 v6, 3, v14
	s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	v_add_nc_u64_e32 v[8:9], s[8:9], v[6:7]
	v_lshlrev_b32_e32 v6, 2, v14
	v_add_nc_u64_e32 v[6:7], s[10:11], v[6:7]
.LBB0_1:                                ; %loop
                                        ; =>This Inner Loop Header: Depth=1
	s_wait_loadcnt 0x1
	s_wait_xcnt 0x0
	v_dual_add_f64 v[2:3], v[2:3], v[0:1] :: v_dual_mov_b32 v14, v13
	v_dual_add_f64 v[0:1], v[0:1], v[0:1] :: v_dual_mov_b32 v13, v10
	v_mov_b32_e32 v15, v12
	s_add_co_i32 s1, s1, 1
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)
	s_cmp_lt_i32 s1, s0
	s_wait_loadcnt 0x0
	v_dual_add_f32 v10, v13, v15 :: v_dual_fmac_f32 v13, v11, v14
	v_dual_add_f64 v[4:5], v[4:5], v[4:5] :: v_dual_mul_f32 v12, v15, v15
	v_mul_f32_e32 v11, v11, v15
	s_cbranch_scc1 .LBB0_1
; %bb.2:                                ; %exit
	s_clause 0x2
	global_store_b64 v[8:9], v[0:1], off
	global_store_b64 v[8:9], v[2:3], off offset:2048
	global_store_b64 v[8:9], v[4:5], off offset:4096
	s_clause 0x3
	global_store_b32 v[6:7], v10, off
	global_store_b32 v[6:7], v12, off offset:1024
	global_store_b32 v[6:7], v13, off offset:2048
	global_store_b32 v[6:7], v11, off offset:3072
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel mixed
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 280
		.amdhsa_user_sgpr_count 8
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 16
		.amdhsa_next_free_sgpr 12
		.amdhsa_named_barrier_count 0
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_fp16_overflow 0
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 3
		.amdhsa_round_robin_scheduling 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	mixed, .Lfunc_end0-mixed
                                        ; -- End function
	.set mixed.num_vgpr, 16
	.set mixed.num_agpr, 0
	.set mixed.numbered_sgpr, 12
	.set mixed.num_named_barrier, 0
	.set mixed.private_seg_size, 0
	.set mixed.uses_vcc, 0
	.set mixed.uses_flat_scratch, 0
	.set mixed.has_dyn_sized_stack, 0
	.set mixed.has_recursion, 0
	.set mixed.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 332
; TotalNumSgprs: 12
; NumVgprs: 16
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 0 bytes/workgroup (compile time only)
; SGPRBlocks: 0
; VGPRBlocks: 0
; NumSGPRsForWavesPerEU: 12
; NumVGPRsForWavesPerEU: 16
; NamedBarCnt: 0
; Occupancy: 16
; WaveLimiterHint : 1
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 8
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 1
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 2
	.text
	.p2alignl 7, 3214868480
	.fill 96, 4, 3214868480
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 0
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 0
	.set amdgpu.max_num_named_barrier, 0
	.text
	.section	".note.GNU-stack","",@progbits
