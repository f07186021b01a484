#pragma once

namespace asof::pg {

// Called once, as the library is loaded.
void install_follower();

}  // namespace asof::pg
