displayName: Gather page CSS
description: Move page styles into one stylesheet, with no visual change.
prompt: |
  Move this site's page-level styles into its global stylesheet, without changing how any page looks.

  List the style blocks and page stylesheets first. A rule that applied to one page must still apply only there, so scope it, and mind its specificity and its place in the cascade. Merge rules only when they are the same. Fix relative URLs. Leave styles that are computed at run time, third-party styles and e-mail templates where they are.

  If a browser is available, compare screenshots before and after at desktop and phone width. Say which pages you compared and which you could not.
