/// Follows the modules that are loaded, and has each new one patched.
#pragma once

/// Runs before any constructor, and then whenever the dynamic loader changes its list, under the
/// loader's lock. Either way, no code of a new module is running.
void modules_update(void);
