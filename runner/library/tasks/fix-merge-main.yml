displayName: Resolve conflicts with the base
description: Resolve a branch's conflicts with its base. Not for the default branch.
requiresNonDefaultBranch: true
prompt: |
  Resolve the conflicts between this branch and its base.

  The server does the merge. If the checkout holds no conflict markers, change nothing and say so: you will be asked again if the merge needs you. Otherwise read the commits on both sides to learn what each meant, and keep both intentions; taking one side whole is right only when it makes the other needless. Regenerate lock files and generated files with their tools. Then build and test, since code can merge cleanly and still be wrong.
