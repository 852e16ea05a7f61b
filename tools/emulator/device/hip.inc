// The builtins of AMD's GPUs that Kiln's source uses, for waves of 32. The attributes of HIP mean nothing here.

#define amdgpu_flat_work_group_size(least, most)
#define __builtin_amdgcn_workitem_id_x() kiln_machine.thread
#define __builtin_amdgcn_workgroup_id_x() kiln_machine.block
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_s_barrier() kiln_machine.sync_block()
#define __builtin_amdgcn_ds_bpermute(byte_offset, value) emulated::FromLane(value, (byte_offset) / 4)
