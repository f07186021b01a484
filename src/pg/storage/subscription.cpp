#include "pg/storage/subscription.h"

#include "pg/schema/catalog.h"

extern "C" {
#include "utils/catcache.h"
#include "utils/syscache.h"
}

namespace asof::pg {

bool is_subscribed(const Table& table) {
  return call([&] {
    CatCList* subscriptions =
        SearchSysCacheList1(SUBSCRIPTIONRELMAP, ObjectIdGetDatum(table.backing.log.heap));
    const bool found = subscriptions->n_members > 0;
    ReleaseSysCacheList(subscriptions);
    return found;
  });
}

void refuse_if_subscribed(const Table& table) {
  if (is_subscribed(table)) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "cannot change history table " + pg::quoted(relation_name(table.relid)) +
                       " while a subscription writes its storage")
        .hint("Change it at the publisher, or drop the subscription first.")
        .table(table.relid);
  }
}

}  // namespace asof::pg
