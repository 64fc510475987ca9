"""From an aten call to the aclnn calls that torch_npu makes, and the chip's verdict on them."""
