"""torch.distributed on the device: HCCL's rules, the values of collectives, and the wrappers for several devices."""
