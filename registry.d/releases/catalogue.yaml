# The releases that can be chosen, the oldest first. docs/releases.md explains them.
# cann/VERSION.yaml and torch_npu/RELEASE.yaml say how each differs from the next newer one. `latest` is the base facts.
# `nearest` marks one with no public source, and names the one whose facts it takes. `chips` are those that it knows.
cann:
  8.0.0: {nearest: 8.5.0, chips: &before_950 [ascend910, ascend310p, ascend310b, ascend910b]}
  8.1.RC1: {nearest: 8.5.0, chips: *before_950}
  8.2.RC1: {nearest: 8.5.0, chips: *before_950}
  8.3.RC1: {nearest: 8.5.0, chips: *before_950}
  8.5.0: {chips: *before_950}
  9.0.0: {chips: &every_chip [ascend910, ascend310p, ascend310b, ascend910b, ascend950]}
  9.1.0: {chips: *every_chip}
  latest: {chips: *every_chip}

torch_npu:
  7.0.0:
    date: 2025-04
    cann: 8.1.RC1
    torch: [2.1.0, 2.3.1, 2.4.0, 2.5.1]
    chips: *before_950
    nearest: 7.1.0
  7.1.0:
    date: 2025-07
    cann: 8.2.RC1
    torch: [2.1.0, 2.5.1, 2.6.0]
    pip: [2.1.0.post13, 2.5.1.post1, 2.6.0]
    chips: *before_950
  7.2.0:
    date: 2025-10
    cann: 8.3.RC1
    torch: [2.1.0, 2.6.0, 2.7.1, 2.8.0]
    pip: [2.1.0.post17, 2.6.0.post3, 2.7.1, 2.8.0]
    chips: *before_950
  7.3.0:
    date: 2026-01
    cann: 8.5.0
    torch: [2.6.0, 2.7.1, 2.8.0, 2.9.0]
    pip: [2.6.0.post5, 2.7.1.post2, 2.8.0.post2, 2.9.0]
    chips: *before_950
  26.0.0:
    date: 2026-04
    cann: 9.0.0
    torch: [2.7.1, 2.8.0, 2.9.0, 2.10.0]
    pip: [2.7.1.post4, 2.8.0.post4, 2.9.0.post2, 2.10.0]
    chips: *every_chip
  26.1.0:
    date: 2026-07
    cann: 9.1.0
    torch: [2.7.1, 2.9.0, 2.10.0, 2.11.0, 2.12.0]
    pip: [2.7.1.post8, 2.9.0.post6, 2.10.0.post4, 2.11.0, 2.12.0]
    chips: *every_chip
  latest:
    date: 2026-08
    cann: latest
    torch: [2.13.0, 2.14.0]
    pip: [2.13.0, 2.14.0]
    pip_has_source: false  # these are newer than the sources
    chips: *every_chip
