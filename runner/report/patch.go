package report

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Patch returns a diff as a person can copy it from a comment, with the command
// that applies it, or "" if it is too large. A page keeps neither carriage
// returns nor bytes that are not text, so a diff that has any is encoded.
func Patch(diff string) string {
	command, language := "git apply", "diff"
	if !utf8.ValidString(diff) || strings.ContainsFunc(diff, lostInCopying) {
		var lines strings.Builder
		for chunk := range slices.Chunk([]byte(diff), 57) { // 76 columns
			lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
		}
		command, language, diff = "base64 -d | git apply", "", lines.String()
	}
	if len(diff) > MaxPatch {
		return ""
	}
	return paragraphs("Pass this to "+markdown.Code(command)+":", markdown.Fence(language, diff))
}

// patchElsewhere stands in for a patch that a comment cannot show.
func patchElsewhere(t *task.Task) string {
	return "The patch is too large for a comment, or shows a secret; the operator can fetch it from `/api/tasks/" + t.ID + "/patch`."
}

func lostInCopying(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
