package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Role is a node's share of the duties.
type Role string

// The roles. Every node serves the dashboard and the API.
const (
	RoleAll    Role = "all"
	RoleIntake Role = "intake" // takes webhooks and runs no tasks
	RoleWorker Role = "worker" // runs tasks and takes no webhooks
)

// readNode reads the variables in which nodes with one settings file may differ.
func (c *Config) readNode() (err error) {
	if text := variable("MOLTENHUB_MIN_PARALLEL"); text != "" {
		if c.Dispatcher.MinParallel, err = strconv.Atoi(text); err != nil || c.Dispatcher.MinParallel < 1 {
			return fmt.Errorf("MOLTENHUB_MIN_PARALLEL must be a number from 1 up, not %q", text)
		}
	}
	c.Server.Role = Role(strings.ToLower(cmp.Or(variable("MOLTENHUB_ROLE"), string(c.Server.Role), string(RoleAll))))
	switch role := c.Server.Role; {
	case role != RoleAll && role != RoleIntake && role != RoleWorker:
		return fmt.Errorf("server.role (or MOLTENHUB_ROLE) must be all, intake or worker, not %q", role)
	case role != RoleAll && c.DatabaseURL == "":
		return fmt.Errorf("server.role (or MOLTENHUB_ROLE) is %s, which needs other nodes, and so database_url", role)
	}
	return nil
}
