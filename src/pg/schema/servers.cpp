#include "pg/schema/servers.h"

extern "C" {
#include "utils/acl.h"
#include "utils/builtins.h"
}

namespace asof::pg {

const ForeignServer* usable_server(const std::string& name) {
  return call([&] {
    const ForeignServer* found = GetForeignServerByName(name.c_str(), false);
    if (!DatumGetBool(DirectFunctionCall2(has_server_privilege_id,
                                          ObjectIdGetDatum(found->serverid),
                                          CStringGetTextDatum("USAGE")))) {
      aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, found->servername);
    }
    return found;
  });
}

}  // namespace asof::pg
