displayName: Fix a bug at its root
description: Reproduce a bug, fix its cause and add a regression test.
prompt: |
  Fix the reported bug at its cause.

  Reproduce it first, as a test that fails for the reported reason. Trace the wrong value back to the first place where it goes wrong, and fix it there, not where it shows. Look for other callers and inputs that meet the same fault. Run the new test and the ones around it.

  If you cannot reproduce it, do not guess: say what you tried and ask for what is missing. In your summary, give the cause in a sentence.
