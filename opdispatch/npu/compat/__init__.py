"""What scripts expect round the device: `torch.npu`, `torch_npu`, `cuda` and process groups."""
