// The least that a Probot app can do with a delivery.
import { run } from "probot";

await run((app) => app.on(["issue_comment", "check_run"], async () => {}));
