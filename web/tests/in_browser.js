// The tests that need a browser, in one process so that it starts once. They open the pages that
// tests/cli/page_browser.bats has made in the current folder.

import "./shell_cases.js";
import "./flame_cases.js";
import "./table_cases.js";
import "./timeline_cases.js";
