#include "pg/index/sidecars.h"

#include <set>

#include "core/index/sidecar.h"
#include "pg/index/table_index.h"
#include "pg/storage/pending_statement.h"

extern "C" {
#include "utils/inval.h"
}

namespace asof::pg {
namespace {

Sidecar write_with_scratch(const IndexedPart& part, const SecondaryIndex& index,
                           HeapPageStore& store, const Progress& progress) {
  ScratchPageStore scratch;
  try {
    Sidecar sidecar = write_sidecar(part, index, store, scratch, memory_for_rows(), progress);
    scratch.close();
    return sidecar;
  } catch (const Error&) {
    scratch.close();  // a merge goes on after damage
    throw;
  }
}

bool is_stray(const Table& table, const Sidecar& sidecar) {
  return std::ranges::none_of(table.definition.indexes, [&](const auto& index) {
    return index->signature() == sidecar.index;
  });
}

// An index may have been made since the table was opened, but not while a manifest is written.
bool knows_every_index(const Table& table) {
  call([] { AcceptInvalidationMessages(); });
  return Options::of_table(table.relid).get(option::kIndexes) == table.definition.index_list;
}

}  // namespace

void add_sidecars(const Table& table, HeapPageStore& store, Descriptor& segment) {
  if (table.definition.indexes.empty()) {
    return;
  }
  View alone;
  alone.add(std::make_shared<Segment>(segment, table.definition.layout));
  for (const std::shared_ptr<const TableIndex>& index : table.definition.indexes) {
    for_each_part(alone[0], *index, [&](const IndexedPart& part) {
      if (part.lacks_sidecar(*index)) {
        segment.sidecars.push_back(write_with_scratch(part, *index, store, nullptr));
      }
    });
  }
}

void add_sidecars(const Table& table, HeapPageStore& store, const View& after,
                  std::vector<Descriptor>& overlays) {
  for (Descriptor& overlay : overlays) {
    const View::Member* target = after.find(overlay.overlay.target);
    if (target == nullptr || !target->overlays) {
      continue;
    }
    Segment stored(overlay, overlay_layout());
    for (const std::shared_ptr<const TableIndex>& index : table.definition.indexes) {
      if (const IndexedPart part{*target, stored, index->count_cells(overlay)};
          part.lacks_sidecar(*index)) {
        overlay.sidecars.push_back(write_with_scratch(part, *index, store, nullptr));
      }
    }
  }
}

void remove_sidecars(HeapPageStore& store, const Descriptor& owner) {
  for (const Sidecar& sidecar : owner.sidecars) {
    store.remove(sidecar.id());
  }
}

bool lacks_sidecar(const Table& table, const View::Member& member) {
  bool lacks = false;
  for (const std::shared_ptr<const TableIndex>& index : table.definition.indexes) {
    for_each_part(member, *index,
                  [&](const IndexedPart& part) { lacks |= part.lacks_sidecar(*index); });
  }
  return lacks;
}

bool has_stray_sidecar(const Table& table, const View::Member& member) {
  const auto has_one = [&](const std::shared_ptr<Segment>& owner) {
    return std::ranges::any_of(owner->descriptor().sidecars,
                               [&](const Sidecar& sidecar) { return is_stray(table, sidecar); });
  };
  return has_one(member.segment) ||
         (member.overlays && std::ranges::any_of(member.overlays->overlays(), has_one));
}

template <class Visit>
void NewSidecars::for_each_due(const View::Member& member, Visit visit) const {
  for (const std::shared_ptr<const TableIndex>& index : table_.definition.indexes) {
    for_each_part(member, *index, [&](const IndexedPart& part) {
      if (part.lacks_sidecar(*index) &&
          !written_.contains({part.stored.descriptor().nonce, index->signature()})) {
        visit(part, *index);
      }
    });
  }
}

int64_t NewSidecars::rows_due(const View::Member& member) const {
  int64_t rows = 0;
  for_each_due(
      member, [&](const IndexedPart& part, const SecondaryIndex& /*index*/) { rows += part.rows; });
  return rows;
}

void NewSidecars::write(const View::Member& member, ProgressReport& progress) {
  for_each_due(member, [&](const IndexedPart& part, const SecondaryIndex& index) {
    written_.emplace(std::pair(part.stored.descriptor().nonce, index.signature()),
                     write_with_scratch(part, index, store_, progress.begin_step(part.rows)));
    progress.end_step();
  });
}

void NewSidecars::refit(std::shared_ptr<Segment>& owner, const Layout& layout) {
  const Descriptor& stored = owner->descriptor();
  auto added = written_.lower_bound({stored.nonce, 0});
  const auto is_owned = [&] {
    return added != written_.end() && added->first.first == stored.nonce;
  };
  const auto goes = [&](const Sidecar& sidecar) {
    return is_stray(table_, sidecar) && knows_every_index(table_);
  };
  if (!is_owned() && std::ranges::none_of(stored.sidecars, goes)) {
    return;
  }
  Descriptor fitted = stored;
  std::erase_if(fitted.sidecars, goes);
  for (; is_owned(); ++added) {
    if (fitted.find_sidecar(added->second.index) == nullptr) {
      fitted.sidecars.push_back(added->second);
    }
  }
  owner = std::make_shared<Segment>(std::move(fitted), layout);
}

int64_t NewSidecars::fit(const LogState& log, LoadedManifest& next) {
  std::set<int64_t> unnamed;
  const auto note = [&](const Descriptor& owner) {
    for (const Sidecar& sidecar : owner.sidecars) {
      unnamed.insert(sidecar.id());
    }
  };
  std::ranges::for_each(log.view, note, &View::Member::descriptor);
  std::ranges::for_each(log.overlays, note, &Segment::descriptor);
  for (const auto& [owner, sidecar] : written_) {
    unnamed.insert(sidecar.id());
  }

  const auto keep = [&](std::shared_ptr<Segment>& owner, const Layout& layout) {
    refit(owner, layout);
    for (const Sidecar& sidecar : owner->descriptor().sidecars) {
      unnamed.erase(sidecar.id());
    }
  };
  for (LoadedManifest::Listed& listed : next.segments) {
    keep(listed.segment, table_.definition.layout);
  }
  for (std::shared_ptr<Segment>& overlay : next.overlays) {
    keep(overlay, overlay_layout());
  }
  written_.clear();

  int64_t freed = 0;
  for (const int64_t id : unnamed) {
    freed += store_.remove(id);
  }
  return freed;
}

int64_t NewSidecars::discard() {
  int64_t freed = 0;
  for (const auto& [owner, sidecar] : std::exchange(written_, {})) {
    freed += store_.remove(sidecar.id());
  }
  return freed;
}

}  // namespace asof::pg
