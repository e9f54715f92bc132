package limits

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Unlimited lifts a limit. Zero is refused, since it could mean that or its opposite.
const Unlimited = math.MaxInt64

// Count is a limit on a number of things, written as 500000, 500k or 1.5M.
type Count int64

// Reached reports whether used leaves no room.
func (c Count) Reached(used Count) bool { return used >= c }

func (c Count) String() string { return humanize.Comma(int64(c)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Count) UnmarshalText(text []byte) error {
	// Sizes share the suffixes k, M and G. A B would be bytes there, and billions here.
	n, ok := parseAmount(string(text))
	if !ok || strings.ContainsAny(string(text), "bB") {
		return fmt.Errorf("expected a number above zero, such as 20, 500k or 1.5M, or unlimited, but found %q", text)
	}
	*c = Count(n)
	return nil
}

// Size is a limit in bytes, written as 512KiB or 20GB.
type Size int64

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	n, ok := parseAmount(string(text))
	if !ok {
		return fmt.Errorf("expected a size above zero, such as 512KiB or 20GB, or unlimited, but found %q", text)
	}
	*s = Size(n)
	return nil
}

func parseAmount(text string) (n int64, ok bool) {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "unlimited") {
		return Unlimited, true
	}
	amount, err := humanize.ParseBytes(strings.ReplaceAll(text, "_", ""))
	return int64(amount), err == nil && amount > 0 && amount <= Unlimited
}
