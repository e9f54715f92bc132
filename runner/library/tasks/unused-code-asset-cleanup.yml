displayName: Delete unused code and assets
description: Delete code and assets that are provably unused.
prompt: |
  Delete the code, assets and dependencies that this repository provably does not use.

  Find candidates with the language's analysers, then search for each by name in source, templates, configuration, scripts and docs. Allow for reflection, names built at run time, framework conventions, other platforms' builds, and public interfaces or URLs that outsiders rely on. Migrations and licences stay. When in doubt, keep it and list it.

  Only delete; do not refactor. Build and test afterwards, and give the evidence for each group that you removed.
