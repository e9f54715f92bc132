package limits

import "fmt"

// Budgets are numbers of tokens: input, cached or not, and output.
type Budgets struct {
	Task         Count   `yaml:"task"`
	Repository   Periods `yaml:"repository"`
	Installation Periods `yaml:"installation"`
}

// Periods are a calendar day and a calendar month, in UTC.
type Periods struct {
	Daily   Count `yaml:"daily"`
	Monthly Count `yaml:"monthly"`
}

// Admit returns the failure for a budget that used has exhausted. Of several it
// names the one that takes longest to renew.
func (b Budgets) Admit(used Budgets) error {
	const (
		month = "Wait for the next month (UTC), or ask"
		day   = "Wait for the next day (UTC), or ask"
	)
	for _, budget := range []struct {
		limit, used     Count
		whose, key, ask string
	}{
		{b.Task, used.Task, "The task's", "task", "Ask"},
		{b.Installation.Monthly, used.Installation.Monthly, "The installation's monthly", "installation.monthly", month},
		{b.Repository.Monthly, used.Repository.Monthly, "The repository's monthly", "repository.monthly", month},
		{b.Installation.Daily, used.Installation.Daily, "The installation's daily", "installation.daily", day},
		{b.Repository.Daily, used.Repository.Daily, "The repository's daily", "repository.daily", day},
	} {
		if budget.limit.Reached(budget.used) {
			return reached(fmt.Sprintf("%s budget of %s tokens is used up. The work is kept.", budget.whose, budget.limit), "tokens."+budget.key, budget.ask)
		}
	}
	return nil
}
