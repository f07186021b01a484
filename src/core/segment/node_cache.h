#pragma once

#include <cstddef>
#include <list>

namespace asof {

// Something loaded from a segment, which the cache may unload when it is over its limit.
class Cached {
 public:
  Cached(const Cached&) = delete;
  Cached& operator=(const Cached&) = delete;

  void mark_used() { used_ = true; }
  void account(size_t bytes);

 protected:
  Cached() = default;
  ~Cached();

  // It may be unloaded between these two.
  void enter_cache();
  void leave_cache();

 private:
  friend class NodeCache;

  // Has the owner let go of it.
  virtual void unload() = 0;

  std::list<Cached*>::iterator place_;
  size_t accounted_ = 0;
  bool in_cache_ = false;
  bool used_ = false;  // again, so that what is used once cannot push out what is used often
};

// Bounds the memory of the loaded nodes, filters and overlays of every segment in the process.
class NodeCache {
 public:
  static NodeCache& instance();

  void set_limit(size_t bytes) { limit_ = bytes; }
  size_t size() const { return size_; }

  // Whether to load a node for one look-up. A full cache takes a few, so that it follows the
  // queries.
  bool admits_node() {
    return size_ < limit_ - limit_ / 16 || ++offers_ % kOffersPerAdmission == 0;
  }
  // Whether filters of this size may be kept too. They never take the room that nodes need.
  bool has_room_for_filters(size_t bytes) const { return filter_bytes_ + bytes <= limit_ / 4 * 3; }

  // Unloads what was not used lately. What the caller still needs must be held by shared_ptr.
  void trim() {
    if (size_ > limit_) [[unlikely]] {
      evict();
    }
  }

 private:
  friend class Cached;
  friend class Filter;

  static constexpr size_t kOffersPerAdmission = 32;

  void evict();

  std::list<Cached*> clock_;
  size_t size_ = 0;
  size_t filter_bytes_ = 0;
  size_t offers_ = 0;
  size_t limit_ = size_t{32} << 20;
};

}  // namespace asof
