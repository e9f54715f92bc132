displayName: Update the README
description: Bring the README up to date with the code.
prompt: |
  Bring the README into line with the code as it is now.

  Follow it as a newcomer would: run each command that can run here, and check each option, variable, path, version and internal link against the source. Correct what is wrong, remove what is gone, and add only what a newcomer needs in order to install, run and test the project. Keep its voice and structure, claim nothing that you did not confirm, and change no code. Say which commands you could not try.
