package prompt

import "github.com/moltenhub-app/moltenhub/runner/secrets"

// FixSecrets returns the prompt that asks for secrets to be taken out of the work.
func FixSecrets(leaks []secrets.Leak) string { return render("secrets", leaks) }
