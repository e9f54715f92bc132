displayName: Merge duplicated logic
description: Replace logic that is written twice with one copy.
prompt: |
  Find logic that this repository has more than once, and keep one copy.

  Merge only code that must change together; code that merely looks alike stays apart. Compare the copies line by line, since a small difference may be a fix that the others lack, and report any that you find. Prefer an existing home to a new abstraction, and do not add flags to force two cases into one. Keep behaviour and public interfaces as they are, and the change small enough to review.

  Run the tests before and after, and report the lines removed.
