package review

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/review/patch"
)

var (
	generatedName = regexp.MustCompile(`(^|/)(vendor|node_modules|dist)/|(^|/)(go\.sum|go\.work\.sum|npm-shrinkwrap\.json)$|` +
		`[.-]lock(file|\.json|\.yaml)?$|\.(min\.(js|css)|map|snap|pb\.go)$|_pb2\.py$`)
	generatedMark = regexp.MustCompile(`(?m)^[ +]\W*(Code generated .* DO NOT EDIT|@generated)`)
)

// Excerpt returns as many whole files of the diff as fit in budget bytes, and
// the paths of the others. Lock files and generated files get only the room
// that the rest leave.
func Excerpt(diff io.Reader, budget int) (text string, omitted []string, err error) {
	type deferred struct{ path, text string }
	var (
		out       strings.Builder
		generated []deferred
		held      int
	)
	add := func(path, text string) {
		if len(text) <= budget-out.Len() {
			out.WriteString(text)
		} else {
			omitted = append(omitted, strings.Clone(path))
		}
	}
	for file, err := range patch.Files(diff) {
		switch {
		case err != nil:
			return "", nil, err
		case !isGenerated(file):
			add(file.Path(), file.Text)
		case len(file.Text) <= budget-held:
			held += len(file.Text)
			generated = append(generated, deferred{file.Path(), file.Text})
		default:
			omitted = append(omitted, strings.Clone(file.Path()))
		}
	}
	for _, file := range generated {
		add(file.path, file.text)
	}
	// A file that changes type, as to a link, is in the diff twice.
	return out.String(), slices.Compact(omitted), nil
}

func isGenerated(file patch.File) bool {
	const opening = 1 << 10
	return generatedName.MatchString(file.Path()) || generatedMark.MatchString(file.Text[:min(len(file.Text), opening)])
}
