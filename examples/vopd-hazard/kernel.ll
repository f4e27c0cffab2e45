; Doubles and floats in one loop. llc-22 fits it in 16 VGPRs.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @mixed(ptr addrspace(1) %pd, ptr addrspace(1) %pf, i32 %n) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %bd = getelementptr double, ptr addrspace(1) %pd, i32 %t
  %bf = getelementptr float, ptr addrspace(1) %pf, i32 %t
  %ad0 = getelementptr double, ptr addrspace(1) %bd, i32 0
  %id0 = load double, ptr addrspace(1) %ad0
  %ad1 = getelementptr double, ptr addrspace(1) %bd, i32 256
  %id1 = load double, ptr addrspace(1) %ad1
  %ad2 = getelementptr double, ptr addrspace(1) %bd, i32 512
  %id2 = load double, ptr addrspace(1) %ad2
  %af0 = getelementptr float, ptr addrspace(1) %bf, i32 0
  %if0 = load float, ptr addrspace(1) %af0
  %af1 = getelementptr float, ptr addrspace(1) %bf, i32 256
  %if1 = load float, ptr addrspace(1) %af1
  %af2 = getelementptr float, ptr addrspace(1) %bf, i32 512
  %if2 = load float, ptr addrspace(1) %af2
  %af3 = getelementptr float, ptr addrspace(1) %bf, i32 768
  %if3 = load float, ptr addrspace(1) %af3
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  %d0 = phi double [%id0, %entry], [%nd0, %loop]
  %d1 = phi double [%id1, %entry], [%nd1, %loop]
  %d2 = phi double [%id2, %entry], [%nd2, %loop]
  %f0 = phi float [%if0, %entry], [%nf0, %loop]
  %f1 = phi float [%if1, %entry], [%nf1, %loop]
  %f2 = phi float [%if2, %entry], [%nf2, %loop]
  %f3 = phi float [%if3, %entry], [%nf3, %loop]
  %nd1 = fadd double %d1, %d0
  %nd0 = fadd double %d0, %d0
  %nf0 = fadd float %f0, %f1
  %nf1 = fmul float %f1, %f1
  %nd2 = fadd double %d2, %d2
  %nf2 = call float @llvm.fma.f32(float %f3, float %f2, float %f0)
  %nf3 = fmul float %f3, %f1
  %j = add i32 %i, 1
  %c = icmp slt i32 %j, %n
  br i1 %c, label %loop, label %exit
exit:
  store double %nd0, ptr addrspace(1) %ad0
  store double %nd1, ptr addrspace(1) %ad1
  store double %nd2, ptr addrspace(1) %ad2
  store float %nf0, ptr addrspace(1) %af0
  store float %nf1, ptr addrspace(1) %af1
  store float %nf2, ptr addrspace(1) %af2
  store float %nf3, ptr addrspace(1) %af3
  ret void
}
