package failure

import "strings"

// NextIsComment reports whether the next step is a command on GitHub, which is
// no advice for someone who came in another way.
func (e *Error) NextIsComment() bool { return strings.Contains(e.Next, "`/agent") }
