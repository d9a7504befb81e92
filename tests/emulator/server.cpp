// Serves operator calls from standard input, through the same checks as torch's libraries, on the
// CUDA launchers or, with SERVE_CPU, on the CPU loops. client.py writes the other half.
//
// Every tensor and workspace gets an allocation of exactly its size, so AddressSanitizer sees any
// overrun, and a workspace starts as NaN, so a result shows any read of what was never written.
#include <sanitizer/asan_interface.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

#include "bindings/operators.h"

#ifdef SERVE_CPU
#include "bindings/cpu_backend.h"
#else
#include "bindings/cuda_backend.h"
#include "cuda_runtime.h"
#include "fibers.h"

extern "C" char __executable_start;
#endif

namespace physaug {
namespace {

constexpr int kAlignment = 256;

using Memory = std::shared_ptr<char>;

Memory allocate_memory(int64_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, kAlignment, bytes)) abort();
  memset(memory, 0xff, bytes);
  return {static_cast<char*>(memory), free};
}

#ifdef SERVE_CPU
struct Session {
  cpu::Threads threads() const { return {3}; }
};

using Backend = CpuBackend<Session>;
constexpr int kDevice = -1;

int take_launch_count() { return 0; }
void raise_deferred_fault() {}
#else
struct Session {
  std::vector<Memory> workspace;

  explicit Session(int) {}
  void* stream() const { return nullptr; }
  void* allocate(int64_t bytes) { return workspace.emplace_back(allocate_memory(bytes)).get(); }
};

using Backend = CudaBackend<Session>;
constexpr int kDevice = 0;

using emulator::take_launch_count;
#endif

struct Received {
  Array array;
  Memory memory;
  int64_t bytes;
};

struct Tensors {
  using Tensor = Received;
  static Array describe(const Received& tensor) { return tensor.array; }
};

void receive_bytes(void* to, size_t bytes) {
  if (fread(to, 1, bytes, stdin) != bytes) exit(0);  // the client has gone
}

int64_t receive_integer() {
  int64_t value;
  receive_bytes(&value, sizeof value);
  return value;
}

void receive(int64_t& value) { value = receive_integer(); }
void receive(bool& value) { value = receive_integer(); }
void receive(double& value) { value = bit_cast<double>(receive_integer()); }

void receive(Received& tensor) {
  Array& array = tensor.array;
  array.device = kDevice;
  array.dtype = static_cast<Dtype>(receive_integer());
  array.rank = static_cast<int>(receive_integer());
  receive_bytes(array.sizes, array.axes() * sizeof(int64_t));
  receive_bytes(array.strides, array.axes() * sizeof(int64_t));
  const int64_t misalignment = receive_integer();
  tensor.bytes = receive_integer();
  tensor.memory = allocate_memory(misalignment + tensor.bytes);
  array.data = tensor.memory.get() + misalignment;
  ASAN_POISON_MEMORY_REGION(tensor.memory.get(), misalignment);
  receive_bytes(array.data, tensor.bytes);
}

template <class T>
void receive(std::vector<T>& values) {
  values.resize(receive_integer());
  for (T& value : values) receive(value);
}

void receive(std::optional<Received>& value) {
  std::vector<Received> none_or_one;
  receive(none_or_one);
  if (!none_or_one.empty()) value = none_or_one[0];
}

void reply(bool succeeded, const void* data, int64_t bytes) {
  const int64_t header[] = {succeeded, take_launch_count(), bytes};
  fwrite(header, sizeof header, 1, stdout);
  fwrite(data, 1, bytes, stdout);
  fflush(stdout);
}

template <class... Arguments>
void serve(void (*op)(Received, Arguments...)) {
  std::tuple<Received, Arguments...> arguments;
  std::apply([](auto&... each) { (receive(each), ...); }, arguments);
  std::apply(op, arguments);
  const Received& out = std::get<0>(arguments);
  reply(true, out.array.data, out.bytes);
}

void serve_next() {
  using Ops = Operators<Tensors, Backend>;
  std::string name(receive_integer(), ' ');
  receive_bytes(name.data(), name.size());
  if (name == "draw") return serve(Ops::draw);
  if (name == "physaug") return serve(Ops::physaug);
  if (name == "planar_waves") return serve(Ops::planar_waves);
  if (name == "random_filter") return serve(Ops::random_filter);
  if (name == "atmospheric_blend") return serve(Ops::atmospheric_blend);
#ifndef SERVE_CPU
  if (name == "launched") {  // as the symbol table has them
    std::vector<uintptr_t> kernels(emulator::launched.begin(), emulator::launched.end());
    for (uintptr_t& kernel : kernels) kernel -= reinterpret_cast<uintptr_t>(&__executable_start);
    return reply(true, kernels.data(), kernels.size() * sizeof(uintptr_t));
  }
#endif
  raise_deferred_fault();
  reply(true, "", 0);
}

}  // namespace
}  // namespace physaug

int main() {
  while (true) {
    try {
      physaug::serve_next();
    } catch (const std::invalid_argument& error) {
      physaug::reply(false, error.what(), strlen(error.what()));
    }
  }
}
