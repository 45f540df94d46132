// Builds in place, for `code --extensionDevelopmentPath`.

import { bundle, EXTENSION } from "./bundle";

void bundle(EXTENSION, false);
