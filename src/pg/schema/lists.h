#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "nodes/pg_list.h"
}

namespace asof::pg {

template <class T>
std::vector<T*> pointers_in(const List* list) {
  std::vector<T*> pointers(list_length(list));
  for (size_t i = 0; i < pointers.size(); ++i) {
    pointers[i] = static_cast<T*>(list_nth(list, static_cast<int>(i)));
  }
  return pointers;
}

inline std::vector<Oid> oids_in(const List* list) {
  std::vector<Oid> oids(list_length(list));
  for (size_t i = 0; i < oids.size(); ++i) {
    oids[i] = list_nth_oid(list, static_cast<int>(i));
  }
  return oids;
}

}  // namespace asof::pg
