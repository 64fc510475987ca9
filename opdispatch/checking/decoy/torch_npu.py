"""Found ahead of a real torch_npu by a Python that a check started, and that has no simulated device."""


def _autoload() -> None:
    """What torch_npu's entry point names, and `import torch` calls."""


def __getattr__(name: str) -> None:
    raise AttributeError(
        f"torch_npu.{name}: opdispatch keeps the real torch_npu out of this process, which has no simulated device; "
        "`opdispatch check` gives one to each child that can import opdispatch"
    )
