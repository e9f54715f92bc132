displayName: Rank contributors
description: Rank contributors from the whole git history, in a document.
prompt: |
  Write or refresh a document that ranks this repository's contributors from its whole git history. Put it where the project keeps such pages, or in CONTRIBUTORS.md.

  Honour `.mailmap`, and merge other identities only where the history shows that they are one person. List bots apart. Leave out merge commits, and vendored, generated and lock files. If `git-changes-by-day` is on PATH, you may use it for activity over time. For each person give commits, lines changed, active days, and first and latest contribution.

  State the commit that you counted up to and the commands that reproduce the table, and say that these counts measure activity, not worth. Publish no e-mail address.
