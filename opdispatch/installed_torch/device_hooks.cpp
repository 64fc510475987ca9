// What torch._C._acc gives a Python back end, for a PyTorch that lacks it. building.py compiles this on first use.

#include <ATen/core/Tensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

namespace {

using c10::Device;
using c10::DeviceIndex;
using c10::Stream;

const Device kDevice(c10::DeviceType::PrivateUse1, 0);
const Stream kStream(Stream::DEFAULT, kDevice);

// One device with one stream, whose work is done by the time that it is queued.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kDevice.type(); }
  DeviceIndex deviceCount() const noexcept override { return 1; }
  Device getDevice() const override { return kDevice; }
  Device exchangeDevice(Device) const override { return kDevice; }
  void setDevice(Device) const override {}
  void uncheckedSetDevice(Device) const noexcept override {}

  Stream getStream(Device) const noexcept override { return kStream; }
  Stream getNewStream(Device, int) const override { return kStream; }
  Stream exchangeStream(Stream) const noexcept override { return kStream; }
  bool queryStream(const Stream&) const override { return true; }
  void synchronizeStream(const Stream&) const override {}

  void record(void**, const Stream&, DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  void synchronizeEvent(void*) const override {}
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
};

void register_device() {
  c10::impl::DeviceGuardImplRegistrar(kDevice.type(), new Guard());
  at::RegisterPrivateUse1HooksInterface(new Hooks());
}

// For custom ops that have no autograd kernel. torch_npu registers the same.
void register_autograd_fallback() {
  auto key = c10::DispatchKey::AutogradPrivateUse1;
  auto* library = new torch::Library(torch::Library::IMPL, "_", key, __FILE__, __LINE__);
  library->fallback(torch::autograd::basicAutogradNotImplementedFallback());
}

at::Tensor empty_tensor(c10::ScalarType dtype) {
  c10::Storage storage(c10::Storage::use_byte_size_t(), 0, c10::DataPtr(nullptr, kDevice));
  c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);
  return at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys, c10::scalarTypeToTypeMeta(dtype));
}

}  // namespace

TORCH_LIBRARY(opdispatch_hooks, library) {
  library.def("register_device", &register_device);
  library.def("register_autograd_fallback", &register_autograd_fallback);
  library.def("empty_tensor", &empty_tensor);
}
