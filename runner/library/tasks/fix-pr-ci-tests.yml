displayName: Fix a pull request's checks
description: Repair the failing CI of a pull request, on its own branch.
requiresNonDefaultBranch: true
prompt: |
  Fix the failing checks of this branch.

  Start from the first real error in the logs, not the last, and reproduce it with the command that CI runs. Decide whether the code or the test is wrong by what the change set out to do, and mend that one. Do not skip or loosen a test, add a retry, or edit the CI configuration to get a pass. If the cause lies outside this branch, change nothing and give your evidence.
