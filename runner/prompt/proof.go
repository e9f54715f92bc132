package prompt

import "github.com/moltenhub-app/moltenhub/runner/proof"

// Unproven is a checkout whose change failed the server's runs.
type Unproven struct {
	Path   string
	Report *proof.Report
}

// FixProof returns the prompt that asks for failing tests and verify commands to be mended.
func FixProof(checkouts []Unproven) string { return render("proof", checkouts) }
