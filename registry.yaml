# What each Ascend chip accepts, and on which core it runs. docs/registry.md explains the format.
# Model-extracted from the public sources of CANN and torch_npu. Nothing here was confirmed on a chip.
version: 1
facts_date: August 2026
default_architecture: ascend910b

source: the public sources of CANN

# docs/options.md explains the traits.
architectures:
  ascend910:
    npu_arch: DAV_1001
    aliases: [910A, 910ProA, 910ProB, 910PremiumA]
    traits:
      <<: &copy_thresholds
        view_copy_max_rank: 4
        view_copy_min_run: 32
        as_strided_row_multiple: 64
        slice_v2_elements: 1048576
      aclop: true
      memory_copy_bytes: 800000
  ascend310p:
    npu_arch: DAV_2002
    aliases: [310P1, 310P2, 310P3, 310P4, 310P5, 310P6, 310P7, Atlas 300I]
    traits: {<<: *copy_thresholds, aclop: true, memory_copy_bytes: 31}
  ascend310b:
    npu_arch: DAV_3002
    aliases: [310B1, 310B2, 310B3, 310B4]
    traits: {<<: *copy_thresholds, aclop: true, memory_copy_bytes: 0}
  ascend910b:
    npu_arch: DAV_2201
    aliases: [910B1, 910B2, 910B2C, 910B3, 910B4, 910B4-1, A2, 910_93*, A3, 910C]
    traits:
      <<: *copy_thresholds
      aclop: true
      memory_copy_bytes: 400000
      float32_tile_width: 8
      cleared_kernels: Conv2DBackpropFilter EmbeddingDenseGrad EmbeddingDenseGradV2 NLLLoss NonZero
  ascend950:
    npu_arch: DAV_3510
    aliases: [950PR*, 950DT*, 910_95*, A5, regbase]
    traits: {<<: *copy_thresholds, aclop: false, memory_copy_bytes: 400000, narrow_scalars: true, view_copy_any_layout: true}

chip_groups:
  older: 910 310p 310b
  newer: 910b 950

dtype_sets:
  ints: int8 int16 int32 int64 uint8
  wide_uints: uint16 uint32 uint64
  floats: {all: float16 float32, newer: +bfloat16}
  float8: float8_e4m3fn float8_e5m2 hifloat8
  complex: complex64 complex128
  reals: ints floats float64
  standard: bool reals complex

include:
  - registry.d/kernels.yaml
  - registry.d/copies.yaml
  - registry.d/arithmetic.yaml
  - registry.d/indexing.yaml
  - registry.d/reductions.yaml
  - registry.d/pointwise.yaml
  - registry.d/shapes.yaml
  - registry.d/random.yaml
  - registry.d/norms.yaml
  - registry.d/products.yaml
  - registry.d/attention.yaml
  - registry.d/fused.yaml
  - registry.d/pools.yaml
  - registry.d/foreach.yaml
  - registry.d/optimisers.yaml
  - registry.d/resizing.yaml
  - registry.d/elementwise.yaml
  - registry.d/gradients.yaml
  - registry.d/statistics.yaml
  - registry.d/long_tail.yaml
