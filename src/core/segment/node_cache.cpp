#include "core/segment/node_cache.h"

#include <memory>
#include <utility>

namespace asof {

void Cached::enter_cache() {
  std::list<Cached*>& clock = NodeCache::instance().clock_;
  place_ = clock.insert(clock.end(), this);
  in_cache_ = true;
}

Cached::~Cached() {
  NodeCache::instance().size_ -= accounted_;
  leave_cache();
}

void Cached::account(size_t bytes) {
  accounted_ += bytes;
  NodeCache::instance().size_ += bytes;
}

void Cached::leave_cache() {
  if (std::exchange(in_cache_, false)) {
    NodeCache::instance().clock_.erase(place_);
  }
}

NodeCache& NodeCache::instance() {
  // Never destroyed, since segments in other static objects may outlive it at exit.
  static NodeCache* const cache = std::make_unique<NodeCache>().release();
  return *cache;
}

void NodeCache::evict() {
  // If everything has been used lately, a zone goes before a node with a filter, which is dear to
  // load.
  constexpr size_t kCheapBytes = size_t{32} << 10;
  const size_t round = clock_.size();
  for (size_t step = 0; size_ > limit_ && !clock_.empty(); ++step) {
    Cached* oldest = clock_.front();
    if (std::exchange(oldest->used_, false) ||
        (oldest->accounted_ > kCheapBytes && step >= round && step < 2 * round)) {
      clock_.splice(clock_.end(), clock_, clock_.begin());
    } else {
      oldest->leave_cache();
      oldest->unload();
    }
  }
}

}  // namespace asof
