package prompt

import (
	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// FixChecks returns the prompt that asks for failed checks to be mended.
func FixChecks(failures []checks.Evidence) string { return render("checks", failures) }

// FixConflicts returns the prompt that asks for a merge to be resolved.
func FixConflicts(files []string) string { return render("conflicts", files) }

// FixFindings returns the prompt that asks for a review's findings to be mended.
func FixFindings(findings []review.Entry) string { return render("findings", findings) }

// FixSecrets returns the prompt that asks for secrets to be taken out of the work.
func FixSecrets(leaks []secrets.Leak) string { return render("secrets", leaks) }

// Unproven is a checkout whose change failed the server's runs.
type Unproven struct {
	Path   string
	Report *proof.Report
}

// FixProof returns the prompt that asks for failing tests and verify commands to be mended.
func FixProof(checkouts []Unproven) string { return render("proof", checkouts) }

// Recap returns the orders behind the work and the form of an answer, for a
// repair whose author's conversation has been lost. Repairs state neither.
func Recap(orders []task.Order) string { return render("recap", orders) }
