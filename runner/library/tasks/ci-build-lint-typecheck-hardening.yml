displayName: Harden build, lint and type checks
description: Get the build, the linters and the type checks passing, then tighten them.
prompt: |
  Get this repository's build, linters and type checks to pass, and make them harder to slip past.

  Find the commands that CI and the contributors' guide use, and run them. Fix each failure at its cause; a suppression needs a reason beside it and must be as narrow as the tool allows. Then look for checks that cannot fail: swallowed exit codes, directories left out, warnings that nobody reads. Turn on a stricter setting only if you also leave the code passing it.

  Use the tools that the project already has, change no behaviour, and do not reformat files that you would not otherwise touch. Report each command with its result before and after.
