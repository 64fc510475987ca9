# What training libraries do on a machine with torch_npu and no CUDA. Read from their sources, as of these versions.

lightning:  # 2.6
  # By import name, the class that turns the arguments of Trainer or Fabric into a device.
  connectors:
    lightning.pytorch: trainer.connectors.accelerator_connector._AcceleratorConnector
    pytorch_lightning: trainer.connectors.accelerator_connector._AcceleratorConnector
    lightning.fabric: connector._Connector
    lightning_fabric: connector._Connector
  accelerators:
    auto: silently trains on the CPU
    gpu: raises that there is no GPU
    cuda: raises that there is no CUDA
    npu: raises that the name is unknown
  under_transfer: raises even under transfer_to_npu, as it asks for a compute capability
  recipe: opdispatch's docs/libraries.md has the code
  unknown_device:
    problem: Lightning does not know the NPU, so accelerator="{name}" {outcome}; it went to one NPU for this check
    fix: >-
      subclass Accelerator for torch.npu, and pass accelerator=NPUAccelerator() with
      strategy=SingleDeviceStrategy("npu:0"), or for several chips a DDPStrategy without device ids
  strategy_on_cpu:
    problem: Lightning gives an accelerator of your own a strategy on the CPU; it went to the NPU for this check
    fix: pass strategy=SingleDeviceStrategy("npu:0")
  ddp_needs_cuda:
    problem: Lightning's DDPStrategy opens a CUDA stream for any device that has an id, which raises
    fix: >-
      subclass DDPStrategy so that determine_ddp_device_ids (in Fabric, _determine_ddp_device_ids) returns None,
      and give it process_group_backend="hccl"
  precision_on_cuda:
    problem: Lightning sets {precision} up for cuda, so it is off on the NPU; it was turned on for this check
    fix: in place of precision=, pass plugins=MixedPrecision("{precision}", "npu")
