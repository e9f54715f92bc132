displayName: Resolve review comments
description: Act on review feedback, on the pull request's own branch.
requiresNonDefaultBranch: true
prompt: |
  Act on the review feedback that this pull request has received.

  Go through each request in the discussion and check it against the present code, since some may be dealt with already. Make the change that the reviewer was after, wherever in this pull request the same fault occurs, with a test where behaviour changes. If a request is mistaken, or two contradict each other, leave the code and explain. Do nothing that nobody asked for. In your summary, give the outcome of each request.
