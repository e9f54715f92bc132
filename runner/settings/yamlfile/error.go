package yamlfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Error is a fault in a file, in words meant for the person who wrote it.
type Error struct {
	Line  int    // 0 when the fault has no line
	Key   string // such as "setup[0].dir"; empty for the file as a whole
	Cause string
	// Unknown says that the fault is the key itself, rather than its value.
	Unknown bool
}

// Invalid reports a bad value at key, which is relative to the Normalizer
// that found it. Decode adds the line.
func Invalid(key, format string, args ...any) error {
	return &Error{Key: key, Cause: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	text := e.Cause
	if e.Key != "" {
		text = fmt.Sprintf("%.100s: %s", e.Key, text)
	}
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	return text
}

// The YAML library, and Unmarshalers that follow it, give the line only as text.
var libraryPrefix = regexp.MustCompile(`^(?:yaml: )?(?:unmarshal errors:\s+)?(?:line (\d+): )?`)

// located turns err into an Error, at line unless err names its own.
func located(err error, line int, key string) *Error {
	prefix := libraryPrefix.FindStringSubmatch(err.Error())
	if own, err := strconv.Atoi(prefix[1]); err == nil {
		line = own
	}
	return &Error{Line: line, Key: key, Cause: strings.TrimPrefix(err.Error(), prefix[0])}
}

func join(parent, key string) string {
	if parent == "" || key == "" {
		return parent + key
	}
	return parent + "." + key
}
