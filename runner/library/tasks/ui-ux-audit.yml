displayName: Usability audit
description: Write a broad audit of the user interface.
prompt: |
  Audit this project's user interface and write the result into a document, where it keeps such pages or in docs/ux-audit.md. Change no code.

  Run it if you can, and walk through its main tasks as a newcomer, at desktop and phone width and by keyboard alone. Look at navigation, wording, forms, the empty, loading and error states, contrast, focus, labels for screen readers, and consistency.

  For each problem give where it is, whom it hinders and how, and a concrete fix, ordered by harm. Mark what you saw apart from what you only read in the source, and note what works well and should stay.
