# What failures look like in a log, for `opdispatch why`. opdispatch/registry/log_forms.py explains the keys.

# Where the parts of one error suggest several kinds, the first here wins.
kinds:
  memory:
    says: the device ran out of memory
    fix: Use a smaller batch, shorter sequences, activation checkpointing or sharding, and see that no other process
      holds the card. `opdispatch check` shows what fills the peak.
    stands_alone: true
  missing_op:
    says: the installed CANN lacks this op
    fix: Install the CANN version that goes with your torch_npu, with its kernels package (`opdispatch releases`
      lists the pairs), and source its set_env.sh.
    lookup: op
    stands_alone: true
  crash:
    says: a kernel crashed, and the facts cannot explain why
    fix: &find_the_kernel Run again with ASCEND_LAUNCH_BLOCKING=1, so that the traceback shows the failing line. Then
      run that step on a CPU, which reports an index out of range plainly.
    is_late: true
    blames_kernel: true
    stands_alone: true
  kernel_timeout:
    says: a kernel did not finish, and the facts cannot explain why
    fix: Run again with ASCEND_LAUNCH_BLOCKING=1, so that the traceback shows the failing line, and try that call on
      smaller inputs.
    is_late: true
    blames_kernel: true
    stands_alone: true
  faulty_kernel:
    says: a kernel failed as it ran, and the facts cannot explain why
    fix: *find_the_kernel
    is_late: true
    is_vague: true
    blames_kernel: true
  dtype:
    says: the op does not take this dtype
    fix: Cast the argument to a dtype that the op takes.
    lookup: dtypes
    stands_alone: true
  mixed_dtypes:
    says: two tensors must have the same dtype, and differ
    fix: Cast one of the two to the dtype of the other.
    stands_alone: true
  no_kernel_for_input:
    says: no kernel takes this dtype or format
    fix: Give the inputs a dtype and a format from the supported list in the log.
    lookup: kernel_dtypes
    stands_alone: true
  private_format:
    says: the op does not take this tensor in a private format, such as FRACTAL_NZ
    fix: Convert the tensor to ND with torch_npu.npu_format_cast(x, 2), or set
      torch.npu.config.allow_internal_format = False before it is made.
    stands_alone: true
  collective_dtype:
    says: HCCL does not take this dtype
    fix: Cast the tensor before the collective, and back after it.
    lookup: collective_dtypes
    stands_alone: true
  no_binary:
    says: this installation has no binary of the kernel; usually the kernels package is missing, or is for another chip
    fix: Install CANN's kernels package for your chip, in the version of the toolkit, and source set_env.sh again.
    stands_alone: true
  tiling:
    says: the kernel does not take these shapes or attributes, so its tiling failed
    fix: Change the shape or attribute that the log names. `opdispatch explain` tries a call against the limits that
      are known, without a chip.
    differs_by_text: true
  aclop_unsupported:
    says: the aclop path has no kernel for this call
    fix: Use the dtypes and formats that the log gives after "Reason", or take the aclnn path with
      torch.npu.set_compile_mode(jit_compile=False).
  aclop:
    says: the aclop path failed to compile or run this op, and the facts cannot explain why
    fix: Take the aclnn path with torch.npu.set_compile_mode(jit_compile=False) and
      torch.npu.config.allow_internal_format = False. If it still fails, CANN's own log under ~/ascend/log has more.
    is_vague: true
  no_context:
    says: this thread has no device context
    fix: Call torch.npu.set_device in the thread before it uses the device.
  no_device:
    says: the device could not be brought up, and the facts cannot explain why
    fix: See that `npu-smi info` shows a healthy card to this user and container, and that the driver suits your CANN.
  parameter:
    says: the op refused an argument
    fix: Change the argument that the log names. `opdispatch explain` tries a call without a chip.
    differs_by_text: true
  collective:
    says: a collective failed or timed out, and the facts cannot explain why
    fix: Read the logs of the other ranks, since one that died or fell behind makes the rest fail. If none did, check
      the network between the cards, and HCCL_CONNECT_TIMEOUT.
    depth: 2
    stands_alone: true
  late_copy:
    says: an earlier op failed and surfaced late, so the log names a later op; the facts cannot explain it
    fix: *find_the_kernel
    depth: 1
    is_late: true
    blames_kernel: true
  runtime:
    says: a call into the runtime failed, and the facts cannot explain why
    fix: &look_closer Run again with ASCEND_LAUNCH_BLOCKING=1, and read the first error in CANN's own log under
      ~/ascend/log.
    depth: 1
  failed_call:
    says: the call failed, and the facts cannot explain why
    fix: *look_closer
    is_vague: true
  late:
    says: a queued call failed, and the facts cannot explain why
    fix: Run again with ASCEND_LAUNCH_BLOCKING=1, so that the traceback shows the failing line, and give that log to
      `opdispatch why`.
    depth: 1
    is_late: true
    is_vague: true
  inner:
    says: CANN reported an error that the facts cannot explain
    fix: *look_closer
    depth: 1
    is_vague: true
  unrecognised:
    says: torch_npu raised an error that the facts cannot explain
    fix: Start from the exception's own words. `opdispatch check` tries the script without a chip.
    depth: 1
    differs_by_text: true
  trailer:
    says: the log has only the trailer of an error, which the facts cannot explain
    fix: Read the lines above it, or give `opdispatch why` the whole log.
    depth: 3
    after_exception: unrecognised
  host_fallback:
    says: the op ran on the host, with a copy each way
    fix: If it is on a hot path, build it from ops that the device has. `opdispatch check` shows the line and its cost.
    lookup: aten
    is_warning: true
  slow_sort:
    says: a sort of int32 or int64 ran on AiCpu, which is slow
    fix: Sort in float32 if the values lie within 2**24, where that is exact.
    is_warning: true
  float64:
    says: float64 became float32
    fix: Use float32, or keep on the CPU what needs float64.
    is_warning: true

codes:
  161001: {kind: parameter, means: a required argument is missing}
  161002: {kind: parameter, means: 'a dtype, shape, rank, dimension or value is not allowed'}
  561103: {kind: failed_call, means: 'the checks passed, but no kernel takes this dtype or these shapes'}
  361001: {kind: runtime, means: a call into the runtime failed}
  561000: {kind: failed_call, means: 'an internal error, often from a kernels package that is missing or for another chip'}
  561002: {kind: tiling, means: tiling failed for these shapes or attributes}
  561112: {kind: no_binary, means: the kernels package was not found}
  207001: {kind: memory, means: an allocation on the device failed}
  107002: {kind: no_context, means: the thread has no device context}
  500002: {kind: aclop, means: 'the graph engine failed, and with it the aclop path'}
  507008: {kind: no_device, means: the chip could not be identified}
  507033: {kind: no_device, means: the device could not be started}
  507015: {kind: crash, means: a kernel crashed on the cube core; an index out of range is one cause}
  507035: {kind: crash, means: a kernel crashed on the vector core; an index out of range is one cause}
  507018: {kind: crash, means: a kernel crashed on AiCpu; an index out of range is one cause}
  507014: {kind: kernel_timeout, means: a kernel timed out on the cube core}
  507034: {kind: kernel_timeout, means: a kernel timed out on the vector core}
  507017: {kind: kernel_timeout, means: a kernel timed out on AiCpu}

# White space counts for nothing in `start`, `then` or the log, so a line may be wrapped anywhere.
forms:
  - {start: call aclnn, then: '<op> (?:GetWorkspaceSize)? failed (?:, error code is <status>)?', role: opens,
     kind: failed_call}
  - {start: 'NPU function error:', then: '(?! call aclnn) (?:aclnn <op> [,(])? .{0,300}? error code is <status>',
     role: opens, kind: runtime}
  - {start: 'NPU error, error code is', then: <status>, role: opens, kind: runtime}
  - {start: 'synchronize failed, error code', then: ':? (?P<status>\d{6})', role: opens, kind: runtime}
  - {start: 'OPS function error:', role: opens, kind: aclop,
     then: '(?! Hccl | call aclnn) (?:aclnn)? <op> , error code is <status>'}
  - {start: 'function error:', gate: 'function error: Hccl', role: opens, kind: collective,
     then: '(?P<op>Hccl\w{1,40}?) (?:\(.{0,300}?)? , error code is <status>'}
  - {start: 'HCCL function error:', then: '(?! Hccl) .{0,300}? error code is <status>', role: opens, kind: collective}
  - {start: NPU out of memory, role: opens, kind: memory}
  - {start: or aclnn, then: '<op> GetWorkspaceSize not in libopapi', role: opens, kind: missing_op,
     follows: word}
  - {start: Current operator, then: '(?:aclnn)? (?P<op>[\w:.]{1,80}?) do (?:es)? not support internal format',
     kind: private_format}
  - {start: Unsupported data type for HCCL, then: '(?:process group :? <torch_dtype>)?', role: opens,
     kind: collective_dtype}
  - {start: HCCL, gate: ': Unsupported data type', role: opens, kind: collective_dtype,
     then: '(?! process group) (?P<op>\w{1,40}?) : Unsupported data type (?::? <torch_dtype>)?'}

  - {start: EZ1001, then: '\)? :', role: introduces, kind: parameter, quotes: true}
  - {start: EZ9999, then: '\)? :? (?:Inner Error [^!]{0,40} ! | EZ9999 :?){0,64}', role: introduces, kind: inner,
     quotes: true}
  - {start: E89999, role: introduces, kind: inner}
  - {start: E89999, then: '.{0,400}? op \[ <kernel> \] [,:]', kind: tiling, quotes: true}
  - {start: not implemented for DT_, then: '<dtype> (?:,? should be in dtype support list \[ (?P<listed>[\w,()]*) \])?',
     kind: dtype, follows: argument}
  - {start: both tensors to have same dtype, then: ', but found \w{0,60}? DT_ <dtype> and \w{0,60}? DT_ <other_dtype>',
     kind: mixed_dtypes}
  - {start: Io input dtype or format is not supported, then: '(?:.{0,100}? \( DT_ <dtype>)?', kind: no_kernel_for_input}
  - {start: mat2 n = 1 or k = 1 when format is FRACTAL_NZ, kind: private_format}
  - {start: Tiling failed, kind: tiling}
  - {start: launch failed for, then: '<kernel> , errno : <status>', kind: failed_call}
  - {start: Failed to compile Op, then: '\[ <kernel>', kind: aclop}
  - {start: 'Optype [', then: '<kernel> \] of Ops kernel \[ \w+ \] is unsupported', kind: aclop_unsupported}
  - {start: does not has any binary, kind: no_binary, follows: kernel}
  - {start: Getting socket times out, kind: collective}
  - {start: 'EI000', then: '[26] \)? :', kind: collective}
  - {start: current working operator name is, then: '(?:aclnn)? (?P<op>\w{1,80})?', kind: late}
  - {start: current working operator name is, then: '(?P<op>Hccl\w{1,40})', kind: collective}
  - {start: aclrtMemcpyAsync workspace input failed, then: '(?:: <status>)?', kind: late_copy}
  - {start: EZ9903, then: '(?:.{0,120}? failed : <known_status>)?', kind: inner}
  - {start: 'fault kernel_name=', then: '(?:aclnn \w+? _\d+_)? (?P<kernel>[A-Za-z][A-Za-z0-9]{0,60})', kind: faulty_kernel}
  - {start: rror code, then: '(?:is)? [:=]? <known_status>', kind: inner}
  - {start: runtime result, then: '= <known_status>', kind: inner}
  - {start: 'errno', then: '[:=] <known_status>', kind: inner}

  - {start: ') ERR0', then: '[0-4]\d{3}', role: trails, kind: trailer}
  - {start: ERR99999 UNKNOWN, role: echoes}
  - {start: ChildFailedError, role: echoes}

  - {start: The operator, gate: is not currently supported on the NPU backend, role: opens, kind: host_fallback,
     then: '\W{1,3} (?P<op>[\w:.]{1,100}) \W{1,3} is not currently supported on the NPU backend'}
  - {start: 'kernel [ArgSort] can not support dtype int32 or int64', role: opens, kind: slow_sort, op: Sort}
  - {start: Device do not support double dtype, role: opens, kind: float64, dtype: float64}

# PyTorch's C++ names, where they are not ours with a capital.
torch_dtypes: {Byte: uint8, Char: int8, Short: int16, Int: int32, Long: int64, Half: float16, Float: float32,
  Double: float64, ComplexHalf: complex32, ComplexFloat: complex64, ComplexDouble: complex128}

# What launchers and loggers put before a line. The first two lists say who wrote it.
writer_prefixes:
  - '.{0,100}?\[(?:rank|default|Rank|RANK) ?\d+\]:'
  - '\[[A-Za-z_ -]{0,20}\d+\]:?(?= |$)'
  - '\[\d+,\d+\]<std(?:out|err)>:'
  - '.{0,100}?\([^()\n]{0,80}pid=\d+[^()\n]{0,60}\)'
  - '\[pod/[^\]]{1,200}\]'
# The rest of a wrapped line can start like these, so they count only where many lines do.
doubtful_writer_prefixes:
  - '\d{1,5}:(?= |$)'
  - '(?:\d{1,3}\.){3}\d{1,3}:(?= |$)'
  - '[a-z][\w.-]{0,60}\d(?::| +\|)(?= |$)'
other_prefixes:
  - '\{"log": ?"'
  - '\[?\d{4}[-/]\d\d[-/]\d\d[T -]\d\d:\d\d:\d\d(?:[.,]\d+)*(?:Z|[+-]\d\d:?\d\d)?\]?(?: std(?:out|err) [FP])?'
  - '\[?(?:CRITICAL|ERROR|WARNING|INFO|DEBUG)\]?:?(?: \d\d-\d\d \d\d:\d\d:\d\d(?:[.,]\d+)?)?(?= )'
  - '\[?[\w./-]{1,80}\.py:\d+\]'
  - '[|-](?= )'

# A frame whose path holds one of these is not the user's. The packages are those often run from a checkout.
library_paths: [site-packages/, dist-packages/, /lib/python3, /lib64/python3, <frozen, <string>, /bin/torchrun,
  /torch/nn/, /torch/_, /torch/autograd/, /torch/distributed/, /torch/optim/, /torch/utils/,
  /torch_npu/, /transformers/src/, /vllm/vllm/, /vllm_ascend/, /megatron/, /mindspeed/, /deepspeed/runtime/,
  /transformers_modules/, /opdispatch/npu/, /opdispatch/checking/, /opdispatch/api/]
