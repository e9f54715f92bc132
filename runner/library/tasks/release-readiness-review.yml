displayName: Check release readiness
description: Find what blocks a release; fix it or report it.
prompt: |
  Find out whether this repository could be released from this commit.

  Build the release artifact and try it as a user would. Run the tests. Compare with the previous release: are versions consistent, is every breaking change in the changelog with its upgrade step, do migrations run on old data, do the docs match, and does the package hold all that it needs and nothing private?

  Fix blockers that are small and certain. Do not choose a version number or make product decisions. End with a plain ready or not ready, the remaining blockers with their evidence, and what you could not check.
