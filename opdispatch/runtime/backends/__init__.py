"""What runs a plan's steps on one kind of machine. base.py has the interface. Importing this does not import Numba."""

from opdispatch.runtime.backends.base import Backend
from opdispatch.runtime.backends.cpu import CpuBackend
from opdispatch.runtime.backends.plain_numpy import NumpyBackend

CPU = CpuBackend()
NUMPY = NumpyBackend()

# The back end for arrays in this process's own memory. `api.dispatch.use_backend` changes it.
host: Backend = CPU
