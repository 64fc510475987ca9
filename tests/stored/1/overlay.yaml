version: 1

architectures:
  lab910b: {extends: ascend910b, aliases: [lab]}

kernels:
  Mul:
    aicore: {lab: -int64}  # this CANN has no int64 kernel
    when: {lab: {max_rank: 4}}  # and sends higher ranks to AiCpu

ops:
  Scatter: {missing_on: lab}  # so the call takes the older aclop path
