// The threads of the CPU loops. They are not OpenMP's, which torch uses: once those have started,
// a forked child that asks for them waits for ever.
#include "cpu/threads.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

namespace physaug::cpu {
namespace {

struct Job {
  void (*work)(void*);
  void* context;
  std::atomic<int> helpers{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void run() noexcept {
    try {
      work(context);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

// The passes over an image follow each other sooner than a sleeping thread wakes.
template <class Condition>
void poll_briefly(Condition is_met) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::microseconds(100);
  while (!is_met() && Clock::now() < end) std::this_thread::yield();
}

class Pool {
 public:
  // A forked child has its parent's pool without the threads, and perhaps locked. It starts anew.
  // No pool is ever destroyed, so nothing waits for a thread when the process ends.
  static Pool& of_this_process() {
    static std::atomic<Pool*> current{nullptr};
    Pool* pool = current;
    if (pool && pool->owner_ == getpid()) return *pool;
    auto fresh = std::make_unique<Pool>();
    return current.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
  }

  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    for (; threads_ < helpers; ++threads_) std::thread(&Pool::serve, this).detach();
    offers_.insert(offers_.end(), helpers, &job);
    has_offers_ = true;
    lock.unlock();
    for (int i = 0; i < helpers; ++i) offered_.notify_one();

    job.run();

    lock.lock();  // a thread that has not come by now is not waited for
    offers_.erase(std::remove(offers_.begin(), offers_.end(), &job), offers_.end());
    has_offers_ = !offers_.empty();
    lock.unlock();
    const auto is_done = [&] { return job.helpers == 0; };
    poll_briefly(is_done);
    lock.lock();
    finished_.wait(lock, is_done);
  }

 private:
  void serve() {
    while (true) {
      poll_briefly([&] { return has_offers_.load(); });
      std::unique_lock lock(mutex_);
      offered_.wait(lock, [&] { return !offers_.empty(); });
      Job& job = *offers_.front();
      offers_.pop_front();
      has_offers_ = !offers_.empty();
      ++job.helpers;
      lock.unlock();

      job.run();

      lock.lock();
      if (--job.helpers == 0) finished_.notify_all();
    }
  }

  const pid_t owner_ = getpid();
  std::mutex mutex_;
  std::condition_variable offered_, finished_;
  std::deque<Job*> offers_;  // a job stands here once for each thread that it can use
  std::atomic<bool> has_offers_{false};
  int threads_ = 0;
};

}  // namespace

void run_in_pool(int workers, void (*work)(void*), void* context) {
  Job job{work, context};
  Pool::of_this_process().run(job, workers - 1);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace physaug::cpu
