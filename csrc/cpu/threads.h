// Shares tasks out among threads.
#pragma once

#include <cstdint>

#include "math/lanes.h"

namespace physaug::cpu {

// Calls `work(context)` on this thread, and on up to `workers` − 1 others that come in time to
// help. Any number of threads may call it at once, in any process.
void run_in_pool(int workers, void (*work)(void*), void* context);

struct Threads {
  int count = 1;

  // No more threads than a job of this size repays waking.
  PHYSAUG_INLINE Threads worth(int64_t elements) const {
    constexpr int64_t kElementsPerThread = 1 << 16;
    return {static_cast<int>(lesser<int64_t>(count, elements / kElementsPerThread + 1))};
  }

  // Calls `task(i)` for each i below `tasks`. Threads pull tasks, since ragged images differ.
  template <class Task>
  void for_each(int64_t tasks, Task task) const {
    if (count <= 1 || tasks <= 1) {
      for (int64_t i = 0; i < tasks; ++i) task(i);
      return;
    }
    int64_t next = 0;
    auto pull = [&] {
      for (int64_t i; (i = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED)) < tasks;) task(i);
    };
    run_in_pool(
        static_cast<int>(lesser<int64_t>(count, tasks)),
        [](void* context) { (*static_cast<decltype(pull)*>(context))(); }, &pull);
  }

  // Calls `task(i, threads)` for each image: a thread to an image while there are enough to go
  // round, which keeps an image in one cache, and then all threads on each that is left.
  template <class Task>
  void for_each_image(int64_t images, int64_t elements, Task task) const {
    const Threads pool = worth(elements), inner = worth(elements / images);
    const int64_t shared_out = inner.count > 1 ? images - images % pool.count : images;
    pool.for_each(shared_out, [&](int64_t i) { task(i, Threads{}); });
    for (int64_t i = shared_out; i < images; ++i) task(i, inner);
  }
};

}  // namespace physaug::cpu
