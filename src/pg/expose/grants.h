// Carries grants over from a view or a function to the one that replaces it.
#pragma once

#include "pg/jobs/statements.h"

namespace asof::pg {

class Grants {
 public:
  enum Kind { kView, kFunction };

  // `name` is as regclass or regprocedure reads it.
  Grants(Kind kind, const std::string& name);

  // Gives another object of the kind these grants and no others, its owner's apart.
  void apply_to(const std::string& name) const;

 private:
  Kind kind_;
  TextRows rows_;  // grantee, privilege, and the grant option's clause
};

}  // namespace asof::pg
