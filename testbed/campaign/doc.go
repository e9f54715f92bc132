// Package campaign gives a server hundreds of commands while it breaks
// everything around it, and then checks that nothing was lost or done twice.
//
// Three things run side by side, each drawing on the seed: people give commands
// (work), the servers' machines fail (storm), and GitHub and the model misbehave
// (weather). When all is calm again, the audit reads GitHub, the process table
// and the logs. Last, the campaign breaks each promise by hand, and fails unless
// the audit notices.
//
// A seed fixes the commands, the faults and the pauses between them. What a
// fault hits depends on timing, so a failure is found from the kept logs.
//
// The tests are under the build tag "campaign". See docs/reliability.md.
package campaign
