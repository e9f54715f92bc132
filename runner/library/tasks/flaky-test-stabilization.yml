displayName: Stabilise flaky tests
description: Make tests that fail now and then deterministic.
prompt: |
  Make this repository's flaky tests deterministic.

  Find them by running the suite repeatedly, in shuffled order, in parallel and under a race detector where there is one; also look for sleeps, real clocks, unseeded randomness, fixed ports and shared state. For each, show the cause before you change anything, and remove that cause: wait on the event, inject the clock, isolate the state. If the race is in the product, fix the product.

  Retries, longer timeouts and skips are not fixes. Report the failures out of so many runs, before and after.
