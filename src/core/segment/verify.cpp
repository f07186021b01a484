#include "core/segment/verify.h"

namespace asof {
namespace {

class Verifier {
 public:
  Verifier(const Descriptor& descriptor, PageStore& store)
      : segment_(descriptor, {descriptor.key_signature, descriptor.columns}), store_(store) {}

  std::vector<std::string> run() {
    const Descriptor& descriptor = segment_.descriptor();
    attempt([&] {
      const Window window = check_node(segment_.root(store_));
      require_sound(
          !problems_.empty() || (window == descriptor.window && keys_ == descriptor.keys &&
                                 blocks_ == descriptor.blocks &&
                                 last_restored_ == ((descriptor.flags & kHasRestored) != 0
                                                        ? std::optional(descriptor.last_restored)
                                                        : std::nullopt)),
          "a descriptor does not match its rows");
    });
    return std::move(problems_);
  }

 private:
  // Goes on after damage, from the next block or node.
  template <class Check>
  void attempt(Check check) {
    try {
      check();
    } catch (const Error& error) {
      // A damaged filter is met again by every block.
      if (problems_.empty() || problems_.back() != error.what()) {
        problems_.emplace_back(error.what());
      }
      previous_.reset();
    }
    block_.release(store_);
  }

  Window check_node(IndexNode& loaded) {
    const std::shared_ptr<IndexNode> node = loaded.shared_from_this();
    NodeCache::instance().trim();
    Window window = Window::none();
    for (uint32_t slot = 0; slot < node->size(); ++slot) {
      const Child& child = node->child(slot);
      window.include(child.window);
      attempt([&] {
        const Window found =
            node->level() == 0 ? check_block({node.get(), slot}) : check_inner_child(*node, slot);
        require_sound(found == child.window, "the index has the wrong bounds for some rows");
      });
    }
    return window;
  }

  Window check_inner_child(IndexNode& parent, uint32_t slot) {
    IndexNode& child = segment_.child(store_, parent, slot);
    require_sound(child.fence_key(0) == parent.fence_key(slot) &&
                      child.child(0).fence_stamp == parent.child(slot).fence_stamp,
                  "an index node's fence does not match its parent");
    return check_node(child);
  }

  void check_edge(BlockRef place, Bytes first_key) const {
    const Block& block = *block_;
    const std::pair fence(place.zone->fence_key(place.slot),
                          place.zone->child(place.slot).fence_stamp);
    bool sound = block.began_earlier(0) ? fence == std::pair(first_key, block.stamp(0))
                                        : fence <= std::pair(first_key, kFirstStamp);
    if (previous_) {
      const bool continues = previous_->key == first_key;
      sound =
          sound && std::pair(Bytes(previous_->key), previous_->stamp) < fence &&
          continues == block.began_earlier(0) &&
          previous_->goes_on_at == (continues ? std::optional(block.checkpoint(0)) : std::nullopt);
    }
    require_sound(sound, "a block does not fit its fence or its neighbour");
  }

  Window check_block(BlockRef place) {
    segment_.hold(store_, place, block_);
    const Block& block = *block_;
    Window window = Window::none();
    uint32_t row = 0;
    for (uint32_t number = 0; number < block.keys(); ++number) {
      const std::string key = block.key(number);
      const KeyHash hash(key);
      if (number == 0) {
        check_edge(place, key);
      }
      require_sound(block.find_key(key, hash) == number && segment_.may_contain(store_, key, hash),
                    "a key is missing from its block's tags or its filter");
      require_sound(block.rows_of(number).begin == row, "a row has no key");
      for (; row < block.rows_of(number).end; ++row) {
        check_row(key, row);
        window.include(Window::of(block.stamp(row)));
      }
    }
    require_sound(row == block.rows(), "a row has no key");
    if (previous_ && block.goes_on(block.keys() - 1)) {
      previous_->goes_on_at = block.next_checkpoint();
    }
    keys_ += block.keys() - (block.began_earlier(0) ? 1 : 0);
    ++blocks_;
    return window;
  }

  void check_row(const std::string& key, uint32_t row) {
    const Stamp stamp = block_->stamp(row);
    require_sound(!previous_ || std::tie(previous_->key, previous_->stamp) < std::tie(key, stamp),
                  "rows are out of order");
    previous_ = {key, stamp, std::nullopt};
    if ((block_->flags(row) & kRestored) != 0) {
      last_restored_ = std::max(last_restored_, std::optional(stamp.checkpoint));
    }
    for (uint32_t column = 0; column < block_->columns(); ++column) {
      segment_.cell(store_, *block_, column, row, values_);
      values_.reset();
    }
  }

  struct Previous {
    std::string key;
    Stamp stamp;
    std::optional<int64_t> goes_on_at;
  };

  Segment segment_;
  PageStore& store_;
  HeldBlock block_;
  Arena values_;
  std::optional<Previous> previous_;
  int64_t keys_ = 0;
  int64_t blocks_ = 0;
  std::optional<int64_t> last_restored_;
  std::vector<std::string> problems_;
};

}  // namespace

std::vector<std::string> verify_segment(const Descriptor& descriptor, PageStore& store) {
  try {
    return Verifier(descriptor, store).run();
  } catch (const Error& error) {
    return {error.what()};
  }
}

}  // namespace asof
