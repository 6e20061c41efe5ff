// Starts the page, on the data that is in it.

import { Shell } from "./shell.js";
import { VIEWS } from "./views.js";

new Shell(JSON.parse(document.getElementById("data")?.textContent ?? ""), VIEWS).start();
