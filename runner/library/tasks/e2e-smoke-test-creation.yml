displayName: Add smoke tests
description: Add a few end-to-end tests for the main flows.
prompt: |
  Add a small set of end-to-end tests for the flows that this project's users could least do without.

  Work out three to five such flows from the README and the entry points, skipping those already covered. Drive the real program through its public interface and assert on what a user would see. Use the test framework that is already here. Each test makes its own data, waits on a condition instead of sleeping, needs no outside service or secret, and cleans up.

  See each test fail by breaking the flow for a moment, then run them all several times. Document the one command that runs them.
