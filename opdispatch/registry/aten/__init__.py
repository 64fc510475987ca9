"""How torch_npu reaches aclnn: aten.yaml and its amendments. Nothing here imports torch."""
