// Runs jobs on the CPU loops. A `Session` lasts for one job and says which threads it may use.
#pragma once

#include <sys/mman.h>

#include "bindings/checks.h"
#include "cpu/kernels.h"

namespace physaug {

// A large output is fresh from the system, and faulting it in 4 KB at a time takes several times
// as long as filling it. NumPy gives the same advice for its arrays; torch does not.
inline void advise_huge_pages([[maybe_unused]] const Batch& out) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  const uintptr_t start = reinterpret_cast<uintptr_t>(out.first.data);
  const uintptr_t first = round_up(start, kHugePage);
  const uintptr_t last = (start + out.elements() * size_of(out.dtype)) / kHugePage * kHugePage;
  if (last >= first + 2 * kHugePage) {
    madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
  }
#endif
}

template <class Session>
struct CpuBackend {
  static void run(const DrawJob& job, int) { call(cpu::kernels().draw, job); }
  static void run(const WavesJob& job, int) { call(cpu::kernels().waves, job); }
  static void run(const FilterJob& job, int) { call(cpu::kernels().filter, job); }
  static void run(const BlendJob& job, int) { call(cpu::kernels().blend, job); }
  static void run(const PhysAugJob& job, int) {
    raise_fault(call(cpu::kernels().physaug, job), /*deferred=*/false);
  }

 private:
  template <class Kernel, class Job>
  static auto call(Kernel kernel, const Job& job) {
    const Session session;
    if constexpr (!std::is_same_v<Job, DrawJob>) advise_huge_pages(job.out);
    return kernel(job, session.threads());
  }
};

}  // namespace physaug
