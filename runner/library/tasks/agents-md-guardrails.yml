displayName: AGENTS.md guardrails
description: Make small edits to AGENTS.md that the repository's own history supports.
prompt: |
  Improve this repository's AGENTS.md, or write a short one if there is none.

  Gather evidence first: the build and test commands that CI really runs, the layout, and mistakes that recur in `git log` (reverts, follow-up fixes). If `railsmith` is on PATH, use it to check the file and to suggest edits, and judge each suggestion yourself.

  Add only rules that an agent could not work out in a minute and that this repository gives a reason for. Run every command that you write down. Remove what is no longer true, keep the maintainers' wording where it still holds, and change no other file. In your summary, give the evidence for each edit.
